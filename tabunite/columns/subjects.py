"""What a header says that its column is about. Each pattern is searched in the header's lower-case words."""

_SUBJECTS = (
    "customer|cust|client|patient|pat|pt|employee|emp|person|member|student|pupil|user|subject|subj|participant"
    "|respondent|applicant|passenger|donor|player|subscriber|visitor|borrower|resident|cardholder|account|acct"
    "|household|hh|family|kunden?|patienten|paciente|cliente"
)
_ID_WORDS = "id|no|nr|nbr|num|number|nummer|key|ref|code|uuid|guid|hash"

# The id of whoever a row is about. A bare `customer` is one only if it holds codes.
SUBJECT_ID = rf"(?:^| )(?:(?:{_SUBJECTS})s? ?(?:{_ID_WORDS})|mrn|uid|nhs(?: no| number)?|cpf|pesel|ssn|bsn)$"
SUBJECT = rf"^(?:{_SUBJECTS})$"
# People who serve many of those whom the rows are about.
STAFF = (
    r"\b(?:doctor|physician|surgeon|nurse|provider|gp|clinician|teacher|manager|supervisor|agent|rep|salesperson"
    r"|assignee|assigned|staff|operator|cashier|clerk|interviewer|by|reports to)s?(?:id)?\b"
)
THING = (
    r"\b(?:product|item|article|sku|stock|part|model|brand|category|type|class|store|shop|branch|warehouse|site"
    r"|vendor|supplier|manufacturer|company|employer|dept|department|team|school|hospital|clinic|ward|course"
    r"|city|town|county|district|state|region|country|station|location|airport|origin|dest|destination|route"
    r"|flight|carrier|tailnum|movie|film|track|album|genre|book|isbn|ean|upc|gtin|barcode|ticker|symbol|campaign"
    r"|sensor|machine|drug|plan|status|job|occupation|segment|channel|language|currency|zone|tag|role"
    r"|industry|sector|tariff|material|species|gene)s?(?:id|name|code)?\b"
)
# Codes from a public list.
LISTED_CODE = (
    r"\b(?:zip|zipcode|postcode|postal|post code|plz|cep|pincode|fips|tract|geoid|diag|diagnosis|dx|icd|cpt"
    r"|drg|snomed|loinc|ndc|procedure|naics|sic)\b"
)
MOMENT = r"\b(?:year|month|day|hour|time\w*|ts|date|epoch|ns|ms|at)\b"
QUANTITY = (
    r"\b(?:age|seconds|milliseconds|duration"
    r"|amount|amt|price|total|count|salary|wage|pay|income|balance|revenue|sales|cost|fee|value|budget|profit"
    r"|cents|bytes|size|area|distance|mileage|volume|views|population|pop|gdp|weight|wt|\w*wgt)s?\b"
)
# What is said of a place and of no person.
TERRITORY = (
    r"\b(?:fips|geoid|population|popestimate|pop|inhabitants|einwohner\w*|habitant(?:e?s)|aland|land area"
    r"|county seat)\b"
)
BIRTH = r"birth|\b(?:dob|born|yob)\b|geburt|naissance|nacimiento|nascimento"
TRAIT = r"\b(?:sex|gender|geschlecht|sexe|sexo|age|height|race|ethnicity|nationality|blood)\b"
# These describe a job or a pay scale as well as a person.
STANDING = r"\b(?:marital|education|occupation|salary|income)\b"
DRIFTING = r"\b(?:age|height|blood|salary|income)\b"  # traits that change between one person's rows
SUMMARY = r"\b(?:median|mean|avg|average|rate|share|pct|percent|per capita|births)\b"
