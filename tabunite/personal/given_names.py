"""The commonest given names, which make a person of almost any word that follows them."""

from tabunite.personal.words import folded

GIVEN_NAMES = folded(
    """
    aaron adam ahmed aisha alan albert alex alexander alexis ali alice amanda amber amy ana andrea andreas
    andrew angela ann anna anne anthony antonio arthur ashley barbara ben benjamin betty beverly bill bob
    brandon brenda brian brittany bruce bryan carl carlos carmen carol caroline carolyn catherine charles
    cheryl chloe chris christian christina christine christopher claire claudia crystal cynthia daniel
    danielle david deborah debra denise dennis diana diane diego donald donna dorothy douglas dylan edward
    elena elizabeth ella emily emma eric erin ethan eva evelyn fatima felix frances francesco frank gabriel
    gary george gerald giulia gloria grace gregory hannah hans harold harry heather helen henry hiroshi ian
    isabel isabella ivan jack jacob jacqueline james jamie jane janet janice jason javier jean jeffrey
    jennifer jeremy jerry jesse jessica joan joe johann john jonathan jorge jose joseph joshua joyce juan
    judith judy julia julie justin karen karl katherine kathleen kathryn kayla keith kelly kenneth kevin
    kimberly klaus kyle larry laura lauren lawrence lena leon liam linda lisa lori louis lucas lucy luis
    lukas manuel marco margaret maria marie mario mark martha martin mary matthew megan mei melissa mia
    michael michelle miguel mike mohamed mohammed monica muhammad nancy natalie nathan nicholas nicole nina
    noah olga oliver olivia omar pamela patricia patrick paul pedro peter philip pierre priya rachel rahul
    raj ralph raymond rebecca richard robert roger ronald rosa roy ruth ryan sam samantha samuel sandra sara
    sarah scott sean shannon sharon shawn shirley simon sofia sophia sophie stefan stephanie stephen steven
    susan tammy teresa terry theresa thomas tiffany tim timothy tina todd tom tracy travis tyler vincent
    walter wayne wei william yuki zachary zoe
    محمد أحمد فاطمة خالد
    """
)
