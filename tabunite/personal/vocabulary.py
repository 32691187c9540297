"""The words that stand around names, and those that show a text to be about something else."""

from tabunite.personal.words import folded

MALE_TITLES = folded(
    "mr master sir lord herr herrn hr monsieur sr señor sig signor dhr pan bay bey ông shri г-н господин пан"
    " тов κος السيد מר श्री นาย آقای"
)
FEMALE_TITLES = folded(
    "mrs ms miss lady dame frau madame mme mlle sra srta señora dra signora mevr pani bayan hanım smt г-жа"
    " госпожа пані κα السيدة الآنسة גברת श्रीमती सुश्री นาง นางสาว خانم"
)
TITLES = (
    MALE_TITLES
    | FEMALE_TITLES
    | folded(
        "dr doctor prof professor mx rev capt col dott ing dipl mgr univ med д-р доктор проф الدكتور"
        " الدكتورة الأستاذ الأستاذة المهندس المهندسة دکتر डॉ"
    )
)
PARTICLES = folded(
    "van von der den de del della di da das do dos du la le ten ter het zu bin binti ibn al el y e بن"
    " بنت آل בן"
)
SUFFIXES = folded("jr sr ii iii iv md phd dds dvm esq mba rn")

# The last or the first word of a firm, a place or a thing that is named after somebody.
THINGS = folded(
    """
    marketplace enterprises express water building practitioner
    inc ltd llc llp plc corp corporation company co gmbh mbh ag kg kgaa ohg gbr sa sas sarl srl spa sl bv nv
    ab oy oyj ltda sro kft zrt bt aps pt cv tbk şti group grupo groupe gruppe holding holdings partners
    associates sons fils bank banco banque insurance services solutions systems technologies industries
    trading logistics foods motors energy gas electric telecom media studio studios records band orchestra
    ensemble quartet trio foundation trust fund council ministry department dept division office agency team
    club fc united association air airlines airline airways aviation airport intl international regional
    municipal field airfield station county parish borough township city town village district province
    region state island islands lake river valley beach bay springs falls heights creek harbor harbour port
    fort ft mount mt saint st san santa santo são sankt los las new north south east west northern southern
    eastern western central upper lower great street avenue ave road rd boulevard blvd square plaza park
    bridge gardens rue calle avenida rua via straße school college university institute academy library
    museum hospital clinic center centre church memorial hotel restaurant cafe bakery pharmacy store shop
    market supermarket mall stadium arena theatre theater disease syndrome disorder lymphoma sarcoma cancer
    palsy virus fever infection acute chronic penguin gull warbler sparrow finch oak pine wine vodka whisky
    whiskey rum gin beer tea coffee sauce cheese cake edition series collection classic premium plus pro
    award prize cup day ооо оао зао пао ао ип нпо рао тов пп оод еоод ад банк компания область край район
    республика город улица شركة مجموعة بنك مدينة محافظة جمهورية شارع شرکت استان בעמ בנק חברת קרית כפר บริษัท
    จำกัด จังหวัด อำเภอ tnhh tỉnh huyện quận जिला प्रदेश लिमिटेड
    """
)
# Given names that are words too, and so say little without a family name.
WORDLIKE_NAMES = folded("amber bill christian crystal frank grace heather jack mark martin ruby victoria")
# What statements, referrals and tickets say around a name. Faker's lists add the rest of each language.
EVERYDAY = folded(
    """
    january february januar februar märz oktober dezember janvier février enero febrero trf owner payee
    تحويل دفع إلى من העברה תשלום μεταφορά πληρωμή σε από
    sepa ach bacs chaps swift iban bic atm pos eft fps dd so ref acct tel fax phone mobile email e-mail mail
    attn cc transfer payment payments debit credit direct standing order deposit withdrawal refund invoice
    salary payroll rent fee fees wire cheque check card cash online incoming outgoing paypal venmo zelle pix
    visa mastercard paid sent received referred referral assigned approved rejected reviewed signed seen
    called contact escalated created updated closed opened handled forwarded booked delivered self gp nurse
    patient customer client to from by for with of and or the at in on re no not none other unknown
    unassigned total type id code status min max mean avg qty amount amt price temp length depth width mass
    count date year age sex gender name überweisung gutschrift lastschrift dauerauftrag zahlung miete gehalt
    rechnung an von für durch und virement prélèvement paiement loyer vir par pour à transferencia pago para
    por bonifico pagamento overboeking naar aan przelew od dla havale перевод оплата платеж от для карта
    счет тел pepper oetker martens
    visit appointment note notes office consultation
    """
)

SEX_HEADERS = folded(
    "sex gender geschlecht sexe sexo género sesso geslacht płeć pohlaví kön cinsiyet giới пол стать φύλο"
    " الجنس מין מגדר लिंग เพศ 性别 性別 성별"
)
FEMALE_WORDS = folded(
    "f w k female woman women girl weiblich femme féminin mujer femenino feminino femmina donna vrouw"
    " kobieta žena kvinna kadın nữ ж жен женский женщина жіноча γυναίκα أنثى נקבה महिला หญิง 女 女性 여"
    " 여자 여성"
)
MALE_WORDS = folded(
    "m h male man men boy männlich homme masculin hombre masculino maschio uomo mężczyzna muž erkek nam"
    " м муж мужской мужчина чоловіча άνδρας ذكر זכר पुरुष ชาย 男 男性 남 남자 남성"
)
