"""Model-written questions on YAGO11k, with its keys as they are: `<Peter_Crouch>`, `<playsFor>`."""

import warnings

import polars as pl

import tagkit
from tests.questions.gold import sides

COLUMNS = ["entity", "relation", "value", "at", "through"]

UNKNOWN = [
    "Who was born in Atlantis?",
    "Which clubs did Peter Crouchley play for?",
    "When did Harold Crouch play for Southampton?",
    "Who graduated from the University of Narnia?",
    "Who won the Nobel Prize in Astrology in 1980?",
    "Who did Marion Wayne marry first?",
    "Who played for Arsenal before Zebulon Quist?",
    "Where was Daniel Kahnweiler born?",
    "Who died in West London?",
    "what does globex own?",
]


def graph(data):
    loaded = tagkit.Graph()
    with warnings.catch_warnings(action="ignore", category=tagkit.TagkitWarning):
        loaded.add(data / "yago11k" / "facts.tsv", edge=True, columns=COLUMNS)
    return loaded


def questions(data):
    """`(text, gold)`, where the gold keys lack their angle brackets."""
    file = data / "yago11k" / "facts.tsv"
    facts = pl.read_csv(
        file, separator="\t", has_header=False, new_columns=COLUMNS, quote_char=None
    )
    dates = pl.col("at", "through").str.replace(r"(-##)+$", "").replace("####", None).str.zfill(4)
    facts = facts.select(pl.col(COLUMNS[:3]).str.strip_chars("<>"), dates)
    values, holders = sides(facts.rename({"at": "start", "through": "end"}))

    crouch, merida = values("Peter_Crouch", "playsFor"), values("Fran_Mérida", "playsFor")
    arsenal, barcelona = holders("playsFor", "Arsenal_F.C."), holders("playsFor", "FC_Barcelona")
    copley, mott = holders("hasWonPrize", "Copley_Medal"), "Nevill_Francis_Mott"
    physics, prizes = holders("hasWonPrize", "Nobel_Prize_in_Physics"), values(mott, "hasWonPrize")
    wayne, jenkins = values("John_Wayne", "isMarriedTo"), values("Simon_Jenkins", "isMarriedTo")
    harvard, kingman = holders("graduatedFrom", "Harvard_University"), "John_Kingman"
    chicago, turner = holders("wasBornIn", "Chicago"), values("Turner_Broadcasting_System", "owns")
    forrest, novak = values("John_Forrest", "isAffiliatedTo"), values("Kim_Novak", "wasBornIn")
    labor = holders("isAffiliatedTo", "Australian_Labor_Party")
    bristol = values(kingman, "worksAt").of("University_of_Bristol")
    return [
        ("Who played for Arsenal before 2000?", arsenal.began("0000", "1999").all()),
        ("Which clubs has Peter Crouch played for?", crouch.all()),
        ("Which team was Peter Crouch at in 2004?", crouch.held("2004").all()),
        ("What was Peter Crouch's first club?", crouch.first().all()),
        ("When did Crouch join Southampton?", crouch.of("Southampton_F.C.").starts()),
        ("When did Peter Crouch leave Southampton F.C.?", crouch.of("Southampton_F.C.").ends()),
        ("Who did Fran Merida play for after Arsenal?", merida.after("Arsenal_F.C.").all()),
        ("Where did Fran Mérida play before he joined Arsenal?",
         merida.before("Arsenal_F.C.").all()),
        ("How many teams did Peter Crouch play for?", crouch.count()),
        ("List the players of FC Barcelona in 2005.", barcelona.held("2005").all()),
        ("Who played for Barcelona between 1995 and 1999?", barcelona.held("1995", "1999").all()),
        ("Who joined Arsenal in 2007?", arsenal.began("2007").all()),
        ("who was playing for arsenal in 2008", arsenal.held("2008").all()),
        ("Did Peter Crouch ever play for Southampton?", crouch.of("Southampton_F.C.").whether()),
        ("Who played for Arsenal at the same time as Fran Mérida?",
         arsenal.held("2007", "2010").without("Fran_Mérida").all()),
        ("Who won the Copley Medal in 1972?", copley.began("1972").all()),
        ("Who was the first winner of the Copley Medal?", copley.first().all()),
        ("Who received the Copley Medal after Nevill Francis Mott?", copley.after(mott).all()),
        ("Who was awarded the Copley Medal just before Nevill Mott?",
         copley.before(mott).latest().all()),
        ("In what year did Nevill Mott win the Copley Medal?", copley.of(mott).starts(4)),
        ("What prizes did Nevill Francis Mott win?", prizes.all()),
        ("What was the last award that Nevill Francis Mott received?", prizes.latest().all()),
        ("How many prizes has Nevill Francis Mott won?", prizes.count()),
        ("Who most recently won the Nobel Prize in Physics?", physics.latest().all()),
        ("Who got the Nobel Prize for Physics in the 1950s?", physics.began("1950", "1959").all()),
        ("When was Clinton Davisson awarded the Hughes Medal?",
         values("Clinton_Davisson", "hasWonPrize").of("Hughes_Medal").starts()),
        ("Who was John Wayne married to in 1950?", wayne.held("1950").all()),
        ("Who was John Wayne's first wife?", wayne.first().all()),
        ("When did John Wayne marry Esperanza Baur?", wayne.of("Esperanza_Baur").starts()),
        ("When did Simon Jenkins and Gayle Hunnicutt divorce?",
         jenkins.of("Gayle_Hunnicutt").ends()),
        ("Who was the husband of Gayle Hunnicutt in 1990?", {"Simon_Jenkins"}),
        ("Whom did Doug Savant marry in May 1998?",
         values("Doug_Savant", "isMarriedTo").began("1998-05").all()),
        ("Where was Kim Novak born?", novak.all()),
        ("When was Kim Novak born?", novak.starts()),
        ("What is Daniel Kahneman's birthplace?", values("Daniel_Kahneman", "wasBornIn").all()),
        ("In which month was Mary Tyler Moore born?",
         values("Mary_Tyler_Moore", "wasBornIn").starts(7)),
        ("Who was born in Chicago in 1933?", chicago.began("1933").all()),
        ("Who was born in Chicago on February 13, 1933?", chicago.began("1933-02-13").all()),
        ("How many people were born in Chicago after 1950?", chicago.began("1951", "9999").count()),
        ("Who was the last person born in Brooklyn before 1940?",
         holders("wasBornIn", "Brooklyn").began("0000", "1939").latest().all()),
        ("Where did Daniel Nathans die?", values("Daniel_Nathans", "diedIn").all()),
        ("What year did Julius Evola die?", values("Julius_Evola", "diedIn").starts(4)),
        ("Who died in London in April 2016?", holders("diedIn", "London").began("2016-04").all()),
        ("Who has died in Paris since 2000?",
         holders("diedIn", "Paris").began("2000", "9999").all()),
        ("Which university did Dana Scott graduate from?",
         values("Dana_Scott", "graduatedFrom").all()),
        ("Where did Daniel Levitin study?", values("Daniel_Levitin", "graduatedFrom").all()),
        ("Who was the earliest graduate of Harvard?", harvard.first().all()),
        ("When did Emil Post graduate from Columbia?",
         values("Emil_Leon_Post", "graduatedFrom").of("Columbia_University").starts()),
        ("Where did John Kingman work in 1990?", values(kingman, "worksAt").held("1990").all()),
        ("Who employed André Jagendorf in 1960?",
         values("André_Jagendorf", "worksAt").held("1960").all()),
        ("Who has worked at Yale?", holders("worksAt", "Yale_University").all()),
        ("When did John Kingman start working at Bristol University?", bristol.starts()),
        ("Who owned Chilevisión in 2012?", holders("owns", "Chilevisión").held("2012").all()),
        ("What did Turner Broadcasting System own in 2011?", turner.held("2011").all()),
        ("Who was the first owner of the Desert Inn?", holders("owns", "Desert_Inn").first().all()),
        ("When did Charter Communications acquire InfoMás?", holders("owns", "InfoMás").starts()),
        ("Who created Z Nation?", holders("created", "Z_Nation").all()),
        ("What was created by Carl Ferdinand Langhans?",
         values("Carl_Ferdinand_Langhans", "created").all()),
        ("Which party was John Forrest affiliated with in 1895?", forrest.held("1895").all()),
        ("Who belonged to the Australian Labor Party in 1915?", labor.held("1915").all()),
    ]  # fmt: skip
