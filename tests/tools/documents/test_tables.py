import csv
import io
import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eldon.core.text import estimate_tokens
from eldon.tools.documents.tables import loaded
from tests.support.script import call
from tests.tools.documents.samples import saved, workbook

CLEAN = "name,day,amount\nZoë,2024-01-31,1234.5\nBo,2024-02-01,-20.25\nCy,2024-03-15,7\n"
ROWS = [
    ["name", "day", "amount"],
    ["Zoë", date(2024, 1, 31), 1234.5],
    ["Bo", date(2024, 2, 1), -20.25],
    ["Cy", date(2024, 3, 15), 7],
]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
SUMMARY = "SELECT count(*), sum(amount), max(day), max(name) FROM t"
EXPECTED = "3 | 1221.25 | 2024-03-15 | Zoë"
GERMAN = "name;day;amount\nZoë;31.01.2024;1.234,50\nBo;01.02.2024;-20,25\nCy;15.03.2024;7\n"


def value(result):
    assert not result.startswith("Error"), result
    return result.splitlines()[1]


def amounts(*cells):
    return "name;amount\n" + "".join(f"row {number};{cell}\n" for number, cell in enumerate(cells))


def days(*cells):
    return amounts(*cells).replace("amount", "day")


async def test_a_spreadsheet_as_people_save_it_sums_correctly(eldon):
    eldon.write("sales.csv", ("\ufeffSales, 2024;;\n;;\n" + GERMAN + "\nSumme;;1.221,25\n").replace("\n", "\r\n"))
    eldon.write("sales.xlsx", workbook(Sales=[["Sales"], [], *ROWS, [], ["Total", None, 1221.25]]))
    eldon.write("open.csv", amounts("1.200", "3.400"))
    total = "SELECT sum(amount) FROM t"
    steps = [
        call("table_query", path="sales.csv"),
        call("table_query", path="sales.csv", sql=SUMMARY, sheet="", options=""),
        call("table_query", path="sales.xlsx", sql=SUMMARY),
        call("table_query", path="open.csv", sql=total),
        call("table_query", path="open.csv", sql=total, options="decimal=comma"),
        "Done.",
    ]
    outcome = await eldon.run(steps, "Sum the amounts in sales.csv.")
    columns, from_csv, from_xlsx, question, settled = (result.text for result in outcome.results)

    assert "declaration:table_query" in outcome.model.prompts[0]
    assert columns.startswith(
        "Table t: 3 rows, 3 columns\nname text | day date | amount number\nZoë | 2024-01-31 | 1234.5"
    )
    assert value(from_csv) == value(from_xlsx) == EXPECTED
    assert "Left out as a total: line 8 (Summe, 1.221,25)" in from_csv
    assert '"amount" holds "1.200" in line 2' in question and "decimal=comma" in question
    assert value(settled) == "4600"
    assert not list(eldon.home.glob("table-*"))


SAVED = {
    "clean": CLEAN,
    "decimal commas": GERMAN,
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": GERMAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ë", "e\u0308"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "sep line": "sep=|\n" + CLEAN.replace(",", "|"),
    "padding": CLEAN.replace(",", " , ").replace("Bo ", '"Bo" '),
    "title with commas": "Sales, all regions, 2024\n\n" + GERMAN,
    "export details": "Report:,Sales\nRows:,3\nExported,2024-04-01\n\n" + CLEAN,
    "group names": "Who,Sale,\n" + CLEAN,
    "split header": "name,Sale,\n,day,amount\n" + CLEAN.partition("\n")[2],
    "blank rows": CLEAN.replace("\nBo", "\n\n,,\n  \nBo") + ",,\n\n",
    "repeated header": CLEAN.replace("\nCy", "\nname,day,amount\nCy"),
    "trailing separators": CLEAN.replace("\n", ",\n").replace("amount,", "amount"),
    "total": CLEAN + "**TOTAL:**,,1221.25\n",
    "total in the date column": CLEAN + ",Total,1221.25\n",
    "total first": CLEAN.replace("\nZoë", "\nTotal,,1221.25\nZoë"),
    "subtotals": CLEAN.replace("\nCy", "\nWinter total,,1214.25\nCy") + "Subtotal,,7\nGrand total,,1221.25\n",
    "footnotes": CLEAN + "Total,,1221.25\n* Provisional\nSource: our books\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "accounting": CLEAN.replace("1234.5", '" $1,234.50 "').replace("-20.25", "($20.25)"),
    "spaced euros": GERMAN.replace("1.234,50", "1\u202f234,50 €").replace("-20,25", "\u221220,25 €"),
}


@pytest.mark.parametrize("kind", SAVED)
def test_a_text_file_as_saved_gives_the_clean_result(query, kind):
    assert value(query(SAVED[kind], SUMMARY)) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.XLSX", workbook(Empty=[], About=[["Made in May."]], Data=[[], *([None, *row] for row in ROWS)])),
        ("a.xlsx", workbook(Data=[line.split(",") for line in CLEAN.splitlines()])),
        ("a.xls", CLEAN.replace(",", "\t")),
        ("a.json", json.dumps(RECORDS, default=str).encode("utf-8-sig")),
        ("a.json", json.dumps({"page": 1, "data": {"items": RECORDS}}, default=str)),
        ("a.json", json.dumps(ROWS, default=str)),
        ("a.jsonl", "\r\n\r\n".join(json.dumps(one, default=str) for one in RECORDS).replace("amount", "Amount", 1)),
    ],
    ids=range(7),
)
def test_other_formats_give_the_same_result(query, name, content):
    assert value(query(content, SUMMARY, name)) == EXPECTED


def test_parquet_keeps_its_types(query, tmp_path):
    duckdb.connect().sql("SELECT range::DECIMAL(9, 2) / 2 AS amount FROM range(4)").to_parquet(str(tmp_path / "made"))
    assert value(query((tmp_path / "made").read_bytes(), name="a [1].parquet")) == "3"
    assert "a.parquet" in query(b"junk", name="a.parquet")


@pytest.mark.parametrize(
    ("cells", "total"),
    [
        (["0.1", "0.2"], "0.3"),
        (["1,234", "2,000,000"], "2001234"),
        (["1,234", "0,5"], "1.734"),
        (["$1,200", "300"], "1500"),
        (["1'234.50", "12,34,567.00"], "1235801.5"),
        (["5-", "(7)", "+20", "–1"], "7"),
        (["1.5e3", "2E-1", "-1e+1"], "1490.2"),
        (["12,5 %", "50%"], "0.625"),
        (["-R$ 5,50", "R$ -1,00", "R$ 10"], "3.5"),
        (["2.5 kg", "3 kg"], "5.5"),
        (["$1.5m", "$750", "$2m"], "3500750"),
        (["£1.25bn", "-£20K", "(£3M)"], "1246980000"),
        (["1.5m", "2 m"], "3.5"),
        (["$5 USD", "$7"], "12"),
        (["1e5", "2e6"], "2100000"),
        (["12e3", "1.5e3"], "13500"),
        (["3.1", "3.10"], "6.2"),
        (["1.200.000.000", "2.100.000.000"], "3300000000"),
        (["１２．０", "N/A", "", "-", "#N/A", "3"], "15"),
    ],
)
def test_numbers_as_people_write_them(query, cells, total):
    assert value(query(amounts(*cells))) == total


@pytest.mark.parametrize(
    ("cells", "latest"),
    [
        (["01/02/2024", "13/01/2024"], "2024-02-01"),
        (["1/2/24", "1/13/24"], "2024-01-13"),
        (["01.02.24", "3.1.2024"], "2024-02-01"),
        (["5 Mar 2024", "January 7, 2024", "09-Feb-24", "2024/01/31"], "2024-03-05"),
        (["1/13/2024 9:05 PM", "1/13/2024 11:00 AM"], "2024-01-13 21:05:00"),
        (["2024-01-01T23:00:00-05:00", "2024-01-02T01:00:00Z"], "2024-01-02 04:00:00"),
    ],
)
def test_dates_as_people_write_them(query, cells, latest):
    assert value(query(days(*cells), "SELECT max(day) FROM t")) == latest


@pytest.mark.parametrize(
    ("content", "message", "options", "total"),
    [
        (amounts("1,200", "3,400"), '"1,200" in line 2', "decimal=point", "4600"),
        (amounts("1", "ca. 5", "2"), '"ca. 5" in line 3', "blank=amount", "3"),
        (amounts("1", "soon", "later", "ask"), '"soon" in line 3', "blank=amount", "1"),
        (amounts("12", "007"), '"007" in line 3', "blank=amount", "19"),
        ("name,amount\na,12.5\nb,31.25\nYhteensä,43.75\n", "line 4 (Yhteensä, 43.75)", "totals=skip", "43.75"),
        ("name,amount\na,10\nb,20\nc,1\nRows:,3\n", "line 5 (Rows:, 3)", "totals=skip", "31"),
        ("name,amount\na,1\nb,5\n\nCosts\nname,amount\nc,40\n", "line 6 (name, amount)", "last=4", "6"),
        ("name,amount\na,1\nb,5\n\nname,dept,amount\nc,x,40\n", "line 5 (name, dept, amount)", "header=5", "40"),
        ("name,amount\na,$1.200\nb,$300\n", '"$1.200" in line 2', "decimal=comma", "1500"),
        (amounts("1", "#DIV/0!", "2"), '"#DIV/0!" in line 3', "skip=3", "3"),
        (amounts("1.5", "2,5", "3.25"), '"2,5" in line 3', "blank=amount", "4.75"),
        (amounts(*["1"] * 3000, "oops"), '"oops" in line 3002', "blank=amount", "3000"),
        ('name,amount\n"two\nlines",1\n\nb,x\nc,2\n', '"x" in line 5', "skip=5", "3"),
        ("name,amount\n-,EUR\na,1\nb,2\n", '"EUR" in line 2', "skip=2", "3"),
        ("name,amount\na,1\nb,5\n\nitem,cost\nc,40\n", '"cost" in line 5', "last=4", "6"),
        ("name,amount,note\na,5,x\nb,1,234.50,\nc,6,y\n", "line 3 (b, 1, 234.50) has 4 cells", "skip=3", "11"),
        ('name,amount\n"Big" Al,1\nb,2\n', "Line 2 has a quotation mark", "quotes=none", "3"),
        ('name,amount\na,1\n"b,2\nc,4\n', "Line 3 has a quotation mark", "quotes=none", "7"),
        ("name,amount\nShell,10\nTotal,25\nBP,7\n", "line 3 (Total, 25)", "totals=keep", "42"),
        ("name,amount\na,10\nb,25\nTotal,99\n", "line 4 (Total, 99)", "totals=skip", "35"),
        ("name,amount\na,10\nb,20\nAverage,15\n", "line 4 (Average, 15)", "totals=skip", "30"),
        ("name,amount\na,10\nb,25\n,35\n", "line 4 (35)", "totals=skip", "35"),
        ("name,amount\na,1\nb,5\nc,9\nd,2\nYhteensä,17\n", "line 6 (Yhteensä, 17)", "totals=skip", "17"),
    ],
    ids=range(23),
)
def test_an_unclear_file_names_the_line_the_value_and_the_fix(query, content, message, options, total):
    question = query(content)
    assert question.startswith("Error") and message in question and options in question
    assert value(query(content, options=options)) == total


def test_day_numbers_are_dates_only_under_such_a_header(query):
    assert value(query("order date,amount\n45292,45292\n", "FROM t")) == "2024-01-01 | 45292"


def test_day_or_month_first_is_asked_only_of_a_query_that_needs_it(query):
    content = "day,amount\n01/02/2024,1\n03/04/2024,5\n"
    assert '"01/02/2024" in line 2' in query(content, "SELECT max(day) FROM t")
    assert value(query(content, "SELECT max(day) FROM t", options="dates=dmy")) == "2024-04-03"
    assert value(query(content, "SELECT max(day) FROM t", options="dates=mdy")) == "2024-03-04"
    assert value(query(content)) == "6"
    assert "Shown as text" in query(content, "SELECT * FROM t")


@pytest.mark.parametrize("cells", [["$5", "€7"], ["5%", "7"], ["2 kg", "500 g"], ["$5 USD", "$7 CAD"]])
def test_different_units_are_not_added(query, cells):
    assert f'"{cells[0]}" in line 2 but "{cells[1]}" in line 3' in query(amounts(*cells))


def test_a_late_change_of_type_is_seen(query):
    assert value(query(amounts(*["1"] * 3000, "0.125"))) == "3000.125"
    assert value(query(amounts(*["1.200"] * 3000, "0,5"))) == "3600000.5"
    assert value(query(amounts(*["11"] * 3000, "007"), "SELECT min(amount) FROM t")) == "007"
    assert value(query(days(*["01/02/2024"] * 3000, "13/01/2024"), "SELECT max(day) FROM t")) == "2024-02-01"


def test_data_that_resembles_a_total_is_kept(query):
    assert value(query("name,amount\na,10\nb,20\nc,30\n")) == "60"
    assert value(query("name,amount\nTotal Recall,8\nAlien,9\nUp,5\n")) == "22"
    assert value(query("rating,amount\nGood,1\nAverage,1\nPoor,4\nAverage,2\n")) == "8"


def test_a_last_row_with_little_in_it_is_kept(query):
    assert value(query("name,a,b,c,amount\nx,1,2,3,4\nBob,,,,\n", "SELECT count(*) FROM t")) == "2"
    assert value(query("at,amount\n2024-01-01 09:00,4\n2024-01-01 10:00,\n", "SELECT count(*) FROM t")) == "2"
    assert value(query("name,flag,amount\na,0,4\nb,1,9\nc,0,2\nd,0,7\ne,1,3\n")) == "25"


def test_identifiers_stay_as_written(query):
    content = "zip,phone,card,country\n01234,+4915112345678,12345678901234567890,NA\n98765,+4915112345679,1,DE\n"
    assert value(query(content, "FROM t")) == "01234 | +4915112345678 | 12345678901234567890 | NA"


def test_text_is_compared_as_in_a_spreadsheet_unless_asked(query):
    content, sql = "region,amount\nNorth,1\nnorth ,5\n", "SELECT sum(amount) FROM t WHERE region = 'north'"
    assert value(query(content, sql)) == "6"
    assert value(query(content, sql, options="text=Region")) == "5"


def test_every_column_gets_its_own_name(query):
    result = query('id,,Amount,amount,"Unit\n""price""",\n1,x,2,3,4,\n', "")
    assert value(result) == 'id integer | column2 text | Amount integer | amount_4 integer | "Unit ""price""" integer'
    assert "No header" in query("a,1\nb,5\n", "SELECT sum(column2) FROM t")
    assert value(query("country,2023,2024\nPeru,5,7\n", 'SELECT "2024" FROM t')) == "7"
    assert value(query(",amount\n0,5\n1,7\n")) == "12"
    assert value(query("amount\n1,5\n2,25\n")) == "3.75"


def test_a_short_row_is_noted(query):
    assert query("name,amount,note\na,1,x\nb,5\n").endswith(
        "6\n[Some lines, first 3, lack cells; their last columns count as empty.]"
    )


def test_a_query_must_name_one_of_several_sheets(query):
    book = workbook(Jan=[["amount"], [1.234]], Feb=[["amount"], [2]])
    assert 'sheet "Jan" of "Jan", "Feb"' in query(book, "", "a.xlsx")
    assert "several sheets" in query(book, name="a.xlsx")
    assert "no sheet Mar" in query(book, name="a.xlsx", sheet="Mar")
    assert value(query(book, name="a.xlsx", sheet="jan", options="decimal=comma")) == "1.234"


def test_a_formula_without_its_result_is_not_taken_for_empty(query):
    book = workbook(Data=[["name", "amount"], ["a", 1], ["b", 2], ["c", "=B2*9"]])
    assert '"#UNCALCULATED" in row 4' in query(book, name="a.xlsx")


def test_a_merged_label_belongs_to_each_of_its_rows(query):
    book = openpyxl.load_workbook(
        io.BytesIO(workbook(Data=[["region", "fee", "amount"], ["North", 9, 1], [None, None, 5]]))
    )
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("B2:B3")
    assert value(query(saved(book), "SELECT sum(fee), sum(amount) FROM t WHERE region = 'North'", "a.xlsx")) == "9 | 6"


def test_nested_json_is_flattened(query):
    content = '[{"who": {"city": "Oslo"}, "tags": ["a", "b"], "id": 9007199254740993}]'
    assert value(query(content, 'SELECT "who.city", tags->>1, id FROM t', "a.json")) == "Oslo | b | 9007199254740993"
    assert "Line 2 is not valid JSON" in query('{"a": 1}\n{"a": }', name="a.jsonl")


def test_columns_that_a_query_does_not_name_are_still_there(query):
    assert (
        value(query(CLEAN, "SELECT max(#3) FROM t"))
        == value(query(CLEAN, "SELECT max(c) FROM t x(a, b, c)"))
        == "1234.5"
    )
    assert value(query(CLEAN, "SELECT count(*) FROM t;")) == "3"


def test_a_wide_table_is_described_in_part_and_queried_in_full(query):
    content = ",".join(f"c{number}" for number in range(150)) + "\n" + "x," * 149 + "5\n"
    described = query(content, "")
    assert "150 columns" in described and "Cut short" in described
    assert value(query(content, "SELECT sum(c149) FROM t")) == "5"


def test_a_long_result_says_how_much_more_there_is(query):
    result = query(amounts(*[7] * 5000), "SELECT * FROM t")
    assert f"[{len(result.splitlines()) - 2} of 5,000 rows." in result and estimate_tokens(result) <= 1000


@pytest.mark.parametrize(
    ("content", "sql", "options", "advice"),
    [
        (CLEAN, "SELECT price FROM t", "", '"name", "day", "amount"'),
        (CLEAN, "SELECT * FROM sales", "", "The table is t"),
        (CLEAN, "SELECT sum(name) FROM t", "", "A column is text"),
        (CLEAN, "SELECT FROM WHERE", "", "double quotes"),
        (CLEAN, "", "fast", "not an option"),
        ("\n\n", "", "", "is empty"),
        ("a," * 3000 + "\n", "", "", "the limit is 2,000"),
    ],
    ids=range(7),
)
def test_a_mistake_says_what_to_do(query, content, sql, options, advice):
    assert advice in query(content, sql, options=options)


@settings(max_examples=20)
@given(
    rows=st.lists(st.tuples(st.text('xy ,;"\n\t', max_size=6), st.integers(-(10**9), 10**9)), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    title=st.sampled_from(["", "Report\n\n"]),
)
def test_any_written_table_sums_to_what_was_put_in(query, rows, separator, marks, title):
    cells = [(f"n{name}", f"{Decimal(cents) / 100:,.2f}".translate(str.maketrans(",.", marks))) for name, cents in rows]
    csv.writer(stream := io.StringIO(), delimiter=separator).writerows([("name", "amount"), *cells])
    assert Decimal(value(query(title + stream.getvalue()))) * 100 == sum(cents for _, cents in rows)


@pytest.mark.parametrize("table", ["amount", "Amount.csv", "'amount.csv'", '"amount.csv"'])
def test_the_table_may_be_named_after_its_file(query, table):
    sql = f"SELECT sum(amount) FROM {table} WHERE name <> 'from amount'"

    assert value(query(CLEAN, sql, name="amount.csv")) == "1221.25"


@pytest.mark.parametrize(
    ("header", "cells"),
    [("ip", ["192.168.100.200", "192.168.100.201"]), ("sku", ["1e5", "12e3"]), ("Version", ["3.10", "3.1"])],
)
def test_codes_that_look_like_numbers_stay_as_written(query, header, cells):
    content = f"{header},amount\n{cells[0]},1\n{cells[1]},5\n"
    assert value(query(content, f"SELECT max({header}), sum(amount) FROM t WHERE {header} = '{cells[0]}'")) == (
        f"{cells[0]} | 1"
    )


def test_numbers_that_may_be_codes_are_noted(query):
    assert "text=amount" in query(amounts("1e5", "4e2"))
    found = query(amounts("3.10", "3.1"), "SELECT count(*) FROM t WHERE amount = '3.10'")
    assert value(found) == "2" and '"3.1" in line 3, which equals 3.10' in found
    assert "[" not in query(amounts("3.10", "3.1"))


@pytest.mark.parametrize(
    ("cells", "latest"),
    [
        (["9:30", "10:15", "N/A"], "10:15:00"),
        (["11:30 AM", "9:05pm", "12 am", "13:00"], "21:05:00"),
        (["9:00:00", "130:00:00", "-1:00:00"], "130:00:00"),
    ],
)
def test_times_sort_as_times(query, cells, latest):
    assert value(query(days(*cells), "SELECT max(day) FROM t")) == latest


def test_a_workbooks_times_and_durations_keep_their_order(query):
    rows = [["run", "start"], [timedelta(hours=9), time(9, 30)], [timedelta(hours=30), time(10, 15)]]
    assert value(query(workbook(Data=rows), "SELECT max(run), max(start) FROM t", "a.xlsx")) == "30:00:00 | 10:15:00"


def test_durations_add_up_without_their_total(query):
    content = amounts("17:30", "8:15") + "Total;25:45\n"
    assert "to_seconds(sum(epoch(column)))" in query(content)
    assert value(query(content, "SELECT to_seconds(sum(epoch(amount))) FROM t")) == "25:45:00"
    assert "hours or minutes" in query(amounts("59:30", "1:02:10"))


def test_a_two_digit_year_is_not_put_in_the_future_unasked(query):
    content, sql = days("25/03/68", "13/01/90", "14/01/05"), "SELECT min(day), max(day) FROM t"
    assert '"25/03/68" in line 2' in query(content, sql) and "years=past" in query(content, sql)
    assert value(query(content, sql, options="years=past")) == "1968-03-25 | 2005-01-14"
    assert value(query(content, sql, options="years=future")) == "1990-01-13 | 2068-03-25"
    assert value(query(content.replace("day", "born"), "SELECT min(born) FROM t")) == "1968-03-25"
    next_year = datetime.now(UTC).year + 1
    soon = query(days(f"25/03/{next_year % 100}"), "SELECT year(day) FROM t")
    assert value(soon) == str(next_year) and "years=past" in soon


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "name,status,2024 score\nann,new,pending\nbob,active,5\ncy,gone,7\n"),
        ("a.csv", "name,status,2024\nann,active,pending\nbob,active,5\ncy,gone,7\n"),
        ("a.csv", "task,hours\nwrite docs,3\nfix bug,4\ncall the new supplier,\n"),
        ("a.csv", "subject,replies\nRe: rent,3\nRe: keys,4\nRe: bins,\n"),
        ("a.json", '[{"dish": "Tea", "price": 5}, {"dish": "Rice", "price": 7}, {"dish": "Dim Sum", "price": 9}]'),
        ("a.json", '[{"rating": "good", "x": 3}, {"rating": "poor", "x": 1}, {"rating": "average", "x": 9}]'),
    ],
    ids=range(6),
)
def test_real_rows_are_not_taken_for_a_header_a_footnote_or_a_total(query, name, content):
    assert value(query(content, "SELECT count(*) FROM t", name)) == "3"


def test_a_name_that_sounds_like_a_total_and_adds_up_by_chance_is_asked_about(query):
    assert "Is line 4 (Dim Sum, 12) data" in query("dish,amount\nTea,5\nRice,7\nDim Sum,12\nSoup,4\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "shop,amount\nA,100\nB,200\nC,300\nTotal sales,600\n"),
        ("a.json", '[{"k": "A", "amount": 200}, {"k": "B", "amount": 400}, {"k": "Total revenue", "amount": 600}]'),
        ("a.csv", "Prepared by,Ann Lee,Finance\n\nitem,unit,amount\nbolt,unit,200\nnut,box,400\n"),
    ],
    ids=range(3),
)
def test_neither_a_named_total_nor_a_title_is_taken_for_data(query, name, content):
    assert value(query(content, "SELECT sum(amount) FROM t", name)) == "600"


def test_what_may_not_be_a_time_says_how_to_read_it_as_text(query):
    assert "text=amount" in query(amounts("3:45", "4:10"), "SELECT max(amount) FROM t")
    assert "text=COLUMN" in query(amounts("3:16", "4:10"), "SELECT * FROM t WHERE amount LIKE '3:%'")


def test_an_option_that_cannot_be_obeyed_says_so(query):
    assert 'zipp, which is not a column. The columns are "zip"' in query("zip\n1001\n", "", options="text=zipp")
    assert value(query('"a, b",c\n1,2\n', "", options="text=a, b,c")) == '"a, b" text | c text'
    assert '"2.5" in line 3, which is not a number' in query(amounts("1.234", "2.5"), options="decimal=comma")
    assert "decimal=comma doesn't apply" in query(amounts("1.25", "2.5"), options="decimal=comma")


def test_a_file_is_loaded_once_and_again_when_it_changes(query, monkeypatch):
    loads, read_grid = [], loaded.read_grid
    monkeypatch.setattr(loaded, "read_grid", lambda *given, glance: loads.append(1) or read_grid(*given, glance=glance))
    content = amounts("$1", "$5") + "Total;$6\n"
    first = query(content)
    assert "2 rows" in query(content, "") and "The table is t" in query(content, "SELECT price FROM t")
    assert query(content) == first and len(loads) == 1
    assert value(query(content, options="totals=keep")) == "12"
    assert value(query(content.replace("5", "7").replace("6", "8"), options="totals=keep")) == "16"
