"""What a header says of its column, in the main languages."""

import re

from tabunite.personal.words import EAST_ASIAN, fold


def _any_of(terms: str) -> str:
    """A pattern for whole words. `_` is a space or none, and `*` the rest of a compound or an inflection."""
    patterns = []
    for term in fold(terms).split():
        pattern = term.replace("_", " ?").replace("*", r"\S*")
        is_unspaced = EAST_ASIAN.match(term) or "\u0e00" < term[0] < "\u0e7f"
        patterns.append(pattern if is_unspaced else rf"(?<!\S){pattern}(?!\S)")
    return f"(?:{'|'.join(patterns)})"


_ROLE = _any_of(
    """
    lead leader director chef pilot referee officiant
    customer client patient employee person contact owner member student teacher doctor physician nurse
    manager agent author driver passenger guest user buyer seller recipient sender applicant candidate
    holder cardholder spouse parent mother father child guardian kin rep salesperson assignee supervisor
    staff tenant donor player host reviewer beneficiary payee payer who by assigned_to cust emp surgeon
    clinician therapist dentist gp consultant technician engineer officer cashier clerk operator instructor
    tutor coach approver requester reporter attendee participant worker lawyer attorney advisor inspector
    interviewer caller borrower kunde kundin *mitarbeiter *mitarbeiterin *bearbeiter *arzt ärztin patientin
    ansprechpartner verkäufer berater empfänger *inhaber lehrer schüler fahrer mitglied teilnehmer
    verantwortlicher betreuer employé salarié médecin vendeur responsable bénéficiaire conseiller élève
    titulaire destinataire cliente empleado paciente médico vendedor alumno profesor titular beneficiario
    funcionário responsável aluno dipendente paziente impiegato medewerker klant werknemer pracownik klient
    pacjent lekarz odbiorca zaměstnanec kund anställd medarbejder ansatt asiakas työntekijä ügyfél angajat
    müşteri çalışan personel hasta doktor öğrenci nhân_viên khách_hàng bệnh_nhân bác_sĩ karyawan pelanggan
    pasien сотрудник* работник* клиент* пациент* врач врача менеджер* ответственный исполнитель получател*
    покупател* студент* водител* автор працівник* клієнт* пацієнт* лікар πελάτη* υπάλληλο* ασθεν* γιατρ*
    الموظف موظف العميل عميل المريض الطبيب الطالب المستفيد مشتری کارمند עובד העובד לקוח הלקוח מטופל רופא
    कर्मचारी ग्राहक मरीज रोगी डॉक्टर छात्र พนักงาน ลูกค้า ผู้ป่วย แพทย์ 员工 員工 客户 客戶 患者 病人 医生 醫師 学生
    學生 联系人 聯絡人 负责人 負責人 收款人 收件人 经办人 销售员 教师 用户 担当者 担当 顧客 社員 従業員 医師
    직원 고객 환자 담당자 의사 학생 수취인
    """
)
# These say "name" of anything at all, and the next ones only of a person.
_NAME = _any_of(
    "name names nom nombre nome naam namn navn nimi név nume nazwa jméno ad adı isim ismi tên nama имя"
    " ім_я име όνομα اسم الاسم نام שם नाम ชื่อ 名前 名字 名称 名 이름 명"
)
_FULL_NAME = _any_of(
    "フリガナ ふりがな kundenname patientenname *arbeitername arztname klantnaam "
    "full_name legal_name real_name nom_complet nom_et_prénom nom_prénom nombre_completo"
    " nombre_y_apellido* nome_completo nome_e_cognome nominativo imię_i_nazwisko vor_und_nachname"
    " ad*_soyad* họ_và_tên họ_tên nama_lengkap ф_и_о піб ονοματεπώνυμο الاسم_الكامل שם_מלא पूरा_नाम"
    " ชื่อ_นามสกุล ชื่อ_สกุล 姓名 氏名 お名前 성명 성함"
)
_SORTS = {
    "email": "e_mail mail courriel correo e_posta почта пошта имейл البريد ایمیل אימייל דוא_ל ईमेल อีเมล"
    " 邮箱 郵箱 邮件 郵件 メール 이메일",
    "phone": "phone telephone cellphone mobile mobil tel fax telefon* telefoon* msisdn contact_number"
    " contact_no handy* *rufnummer portable móvil celular cellulare puhelin* điện_thoại sđt"
    " телефон* тел τηλέφωνο κινητό *هاتف *جوال تلفن טלפון נייד फोन फ़ोन मोबाइल โทร 电话 電話 手机"
    " 手機 携帯 전화 휴대폰 연락처",
    "account": "ssn social_security iban passport card_number card_no licen[cs]e_number licen[cs]e_no"
    " licen[cs]e_plate credit_card kontonummer паспорт* снилс 身份证 身分證 护照 卡号 口座番号"
    " 주민등록번호 계좌번호",
    "address": "address addr street *adresse anschrift straße dirección domicilio endereço morada"
    " indirizzo adres adresi adresa adress osoite địa_chỉ alamat адрес адреса διεύθυνση"
    " العنوان آدرس כתובת पता ที่อยู่ 地址 住址 住所 주소",
    "username": "user_name login handle nick_name screen_name password benutzername логин 用户名 ユーザー名",
    "first name": "first_name given_name middle_name fore_name f_name vorname prénom voornaam förnamn"
    " fornavn etunimi keresztnév prenume imię primeiro_nome отчество الاسم_الأول שם_פרטי",
    "last name": "last_name family_name maiden_name sur_name l_name nachname familienname nom_de_famille"
    " apellido* cognome sobrenome apelido achternaam efternamn etternavn efternavn sukunimi"
    " vezetéknév nazwisko příjmení soyad* фамилия прізвище επώνυμο اللقب العائلة خانوادگی"
    " שם_משפחה उपनाम นามสกุล 姓 苗字",
}
_PLACE_OR_THING = _any_of(
    """
    cty* cnty* countyname cityname statename
    city town county state country station place location region district borough parish province village
    airport neighbou?rhood suburb ward street origin destination dest port school hospital store branch site
    team brand product item model make company organi[sz]ation manufacturer airline carrier species breed
    variety diagnosis disease drug colou?r font hurricane storm title job occupation genre album track
    *stadt *ort *kreis *land produkt artikel firma marke ville commune pays département produit ciudad
    municipio provincia país producto cidade città comune miasto şehir il ilçe город регион область страна
    товар المدينة עיר 城市 省 市 县 地区 产品 商品 品牌 公司 会社 都道府県 駅 도시 지역 상품
    """
)


def sorts_named(header: str) -> list[str]:
    """The sorts of personal value that a header names. In English the word that counts comes last."""
    if re.search(_FULL_NAME, header):
        return ["name"]
    return [
        sort
        for sort, terms in _SORTS.items()
        if (match := re.search(f".*{_any_of(terms)}", header))
        and (sort in ("email", "phone", "account") or _ends(header, match.end()))
    ]


def _ends(header: str, at: int) -> bool:
    rest = header[at:].strip()
    return rest in ("", "line") or bool(re.fullmatch(rf"(?:\S{{1,3}} )?{_ROLE}", rest))


def role_in(header: str) -> str:
    match = re.search(_ROLE, header)
    return match[0] if match else ""


def is_role(header: str) -> bool:
    """`Doctor` or `account manager`, and not `doctor specialty`."""
    return bool(re.search(f"{_ROLE}$", header) or (not header.isascii() and re.match(rf"{_ROLE} ", header)))


def is_name(header: str) -> bool:
    """`Name`, `name of the patient` or `客户名`, and not `product name`."""
    rest, names = re.subn(_NAME, " ", header)
    rest = re.sub(r"\b(?:display|billing|shipping|of|the|s|de|del|du|do|des|der)\b", "", rest).strip()
    return names > 0 and (not rest or bool(re.search(f"{_ROLE}$", rest)))


def is_place_or_thing(header: str) -> bool:
    return bool(re.search(_PLACE_OR_THING, header)) and not is_role(header)
