"""Model-written questions on the terms of the US Congress: numbers for keys, and labels."""

import polars as pl

import tagkit
from tests.questions.gold import end, sides, start

STATES = {
    "AZ": "Arizona", "CA": "California", "CT": "Connecticut", "FL": "Florida", "IL": "Illinois",
    "MA": "Massachusetts", "MI": "Michigan", "NY": "New York", "OH": "Ohio", "UT": "Utah",
    "VT": "Vermont", "WI": "Wisconsin", "WV": "West Virginia", "WY": "Wyoming",
}  # fmt: skip

UNKNOWN = [
    "Who was senator for Narnia in 2015?",
    "Who was a senator for Virginia in 2015?",
    "When did Abraham Lincoln become a senator?",
    "Which party did Elizabeth Sanders belong to?",
    "Who represented Vermont after Jebediah Springfield?",
    "Which state did Marco Polo represent?",
    "Who was a member of the Whig party in 2014?",
    "Who represented New Ohio in 2013?",
    "How long was John McClane a senator?",
    "who was senator for gondor",
]


def _terms(data):
    table = pl.read_csv(data / "congress" / "terms_history.csv", infer_schema=False)
    current = table.filter(pl.col("closed_because").ne_missing("revised")).sort("tx_from")
    return current.unique(["govtrack_id", "valid_start"], keep="last", maintain_order=True).filter(
        pl.col("valid_end") > pl.col("valid_start")
    )


def _facts(terms):
    term = {"entity": "govtrack_id", "start": "valid_start", "end": "valid_end"}
    seat = pl.col("type").replace({"sen": "senator_for", "rep": "representative_for"})
    seats = terms.select(**term, relation=seat, value="state", edge=True)
    parties = terms.select(**term, relation=pl.lit("party"), value="party", edge=False)
    return pl.concat([seats, parties])


def graph(data):
    terms, loaded = _terms(data), tagkit.Graph()
    loaded.add(_facts(terms).rename({"start": "at", "end": "until"}), source="congress")
    people = terms.unique("govtrack_id", keep="last").select(entity="govtrack_id", value="name")
    states = pl.DataFrame({"entity": list(STATES), "value": list(STATES.values())})
    loaded.add(pl.concat([people, states]), relation="label", at=1900, edge=False, source="names")
    return loaded


def questions(data):
    """`(text, gold)`."""
    terms = _terms(data)
    values, holders = sides(_facts(terms))
    key = dict(terms.select("name", "govtrack_id").rows())

    def senators(state):
        return holders("senator_for", state)

    def house(state):
        return holders("representative_for", state)

    def senate_of(name):
        return values(key[name], "senator_for")

    def house_of(name):
        return values(key[name], "representative_for")

    def party_of(name):
        return values(key[name], "party")

    def on(rows, day):
        return rows.where(start <= day, end > day)

    sanders, rubio, cheney = "Bernard Sanders", key["Marco Rubio"], key["Liz Cheney"]
    warren, harris = key["Elizabeth Warren"], key["Kamala Harris"]
    return [
        ("Who were the senators for Vermont in 2010?", senators("VT").held("2010").all()),
        ("Who was a senator from Ohio on 4 July 2015?", on(senators("OH"), "2015-07-04").all()),
        ("Who were Arizona's senators in March 2014?", senators("AZ").held("2014-03").all()),
        ("List the Utah senators as of 2020-06-30.", on(senators("UT"), "2020-06-30").all()),
        ("Who served as senator for Illinois during 2018?", senators("IL").held("2018").all()),
        ("Who sat in the Senate for Florida in 2012?", senators("FL").held("2012").all()),
        ("who was senator for NY in 2016", senators("NY").held("2016").all()),
        ("Who has been a senator for West Virginia?", senators("WV").all()),
        ("Who represented Wyoming in 2018?", house("WY").held("2018").all()),
        ("Who was the representative for Vermont in 2000?", house("VT").held("2000").all()),
        ("Name Utah's representatives in 2016.", house("UT").held("2016").all()),
        ("Which congressmen represented Wisconsin between 2013 and 2014?",
         house("WI").held("2013", "2014").all()),
        ("How many representatives did Connecticut have in 2016?",
         house("CT").held("2016").count()),
        ("How many senators has Massachusetts had?", senators("MA").count()),
        ("How many people represented Michigan on 1 June 2019?",
         on(house("MI"), "2019-06-01").count()),
        ("Who was the earliest senator for California?", senators("CA").first().all()),
        ("Who was the first representative of Wyoming?", house("WY").first().all()),
        ("Who is the most recent representative for Wyoming?", house("WY").last().all()),
        ("Who represented Wyoming before Liz Cheney?", house("WY").before(cheney).all()),
        ("Who represented Wyoming after Cheney?", house("WY").after(cheney).all()),
        ("Who succeeded Liz Cheney as representative for Wyoming?",
         house("WY").after(cheney).first().all()),
        ("Who preceded Liz Cheney as Wyoming's representative?",
         house("WY").before(cheney).latest().all()),
        ("Who was the next representative for Vermont after Bernie Sanders?",
         house("VT").after(key[sanders]).first().all()),
        ("Who was a senator for Massachusetts before Elizabeth Warren?",
         senators("MA").before(warren).all()),
        ("Who were the senators for Florida prior to 2011?",
         senators("FL").began("0000", "2010").all()),
        ("Who has been senator for Arizona since 2021?", senators("AZ").held("2021", "9998").all()),
        ("Who was senator for Florida at the same time as Marco Rubio?",
         senators("FL").held("2011-01-06", "2028").without(rubio).all()),
        ("Who represented Wyoming while Kamala Harris was senator for California?",
         house("WY").held("2017-01-04", "2023-01-02").all()),
        ("Who became a senator for California in 2017?", {harris}),
        ("Who was first elected senator for Utah in 2019?", senators("UT").began("2019").all()),
        ("Which state did Nancy Pelosi represent?", house_of("Nancy Pelosi").all()),
        ("What state was John McCain a senator for?", senate_of("John McCain").all()),
        ("Which state did Paul Ryan represent in 2005?", house_of("Paul Ryan").held("2005").all()),
        ("For which state is Tammy Duckworth a senator?", senate_of("Tammy Duckworth").all()),
        ("Where was Romney senator in 2021?", senate_of("Mitt Romney").held("2021").all()),
        ("When did Bernard Sanders become a senator?", senate_of(sanders).first().starts()),
        ("When did Elizabeth Warren first become senator for Massachusetts?",
         senate_of("Elizabeth Warren").first().starts()),
        ("In what year did Nancy Pelosi first represent California?",
         house_of("Nancy Pelosi").first().starts(4)),
        ("When did Marco Rubio enter the Senate?", senate_of("Marco Rubio").first().starts()),
        ("In which month did Chuck Schumer join the Senate?",
         senate_of("Charles Schumer").first().starts(7)),
        ("When did Joseph Lieberman leave the Senate?",
         senate_of("Joseph Lieberman").last().ends()),
        ("When did Paul Ryan stop representing Wisconsin?", house_of("Paul Ryan").last().ends()),
        ("When did Liz Cheney's last term as representative end?",
         house_of("Liz Cheney").last().ends()),
        ("Since when has Lindsey Graham been a senator?",
         senate_of("Lindsey Graham").first().starts()),
        ("On what date did Edward Markey start as a senator?",
         senate_of("Edward Markey").first().starts()),
        ("How many years was Mitt Romney a senator?", {"6 years"}),
        ("How many terms did John Boehner serve as a representative?",
         {str(house_of("John Boehner").facts.height)}),
        ("Was Kamala Harris a senator in 2018?", senate_of("Kamala Harris").held("2018").whether()),
        ("Was Marco Rubio senator for Florida in 2005?",
         senate_of("Marco Rubio").held("2005").whether()),
        ("Did Tammy Duckworth ever represent Illinois?", house_of("Tammy Duckworth").whether()),
        ("What was Joseph Lieberman's party in 1995?",
         party_of("Joseph Lieberman").held("1995").all()),
        ("Which party did Justin Amash belong to in 2012?",
         party_of("Justin Amash").held("2012").all()),
        ("What was Justin Amash's last party?", party_of("Justin Amash").last().all()),
        ("What party was Kyrsten Sinema in first?", party_of("Kyrsten Sinema").first().all()),
        ("Which party is Nancy Pelosi a member of?", party_of("Nancy Pelosi").all()),
        ("Which parties has Lieberman been in?", party_of("Joseph Lieberman").all()),
        ("Who was an Independent in 2014?", holders("party", "Independent").held("2014").all()),
        ("Who has ever been a Libertarian?", holders("party", "Libertarian").all()),
        ("How many Democrats were there on 1 March 2016?",
         on(holders("party", "Democrat"), "2016-03-01").count()),
        ("When did Lieberman become an Independent?",
         party_of("Joseph Lieberman").of("Independent").first().starts()),
    ]  # fmt: skip
