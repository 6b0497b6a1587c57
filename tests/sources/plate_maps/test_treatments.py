import random

import pytest

from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.sources.plate_maps.conditions import assign_conditions
from tests.sources.remedies import remedy_in

SERIES = [["DMSO", 0, "µM"], ["taxol", 0.01, "µM"], ["taxol", 1, "µM"]]
DRUGS, DOSES = ",1,2,3\nA,DMSO,taxol,taxol", ",1,2,3\nA,0,10,1000"
CROSSED = "Well,{},Treatment\nB2,WT,DMSO\nB3,WT,taxol\nC2,KO,DMSO\nC3,KO,taxol"


def treatments(table):
    return table[["condition", "dose", "dose_unit"]].to_numpy().tolist()


def notes(table):
    keys = [FieldKey(plate or "1", well, 1) for plate, well in table[["plate", "well"]].to_numpy()]
    return " ".join(assign_conditions(keys, table)[1])


@pytest.mark.parametrize(
    "header",
    [
        "Final concentration (nM)",
        "Concentration in nM",
        "Doses [nmol/L]",
        "drug_conc_nM",
        "FinalConcNM",
        "Metadata_nmoles_per_liter",
        "Taxol (nM)",
        "nM",
        "Concentration nM final",
        "Concentration in culture medium (nM)",
        "Amount, nanomolar",
    ],
)
def test_a_dose_is_found_under_any_header(read, header):
    table = read(f'Well,Compound,"{header}"\nA1,DMSO,0\nA2,taxol,10\nA3,taxol,1000')
    assert treatments(table) == SERIES


@pytest.mark.parametrize(
    "header",
    ["Treatment,Conc,Conc unit", "drug1,drug1.conc,drug1.units", "Compound name,Dose,UoM"],
)
def test_a_unit_is_found_under_any_header(read, header):
    assert treatments(read(f"Well,{header}\nA1,DMSO,0,nM\nA2,taxol,10,nM\nA3,taxol,1,uM")) == SERIES


def test_a_stock_and_a_length_are_no_doses(read):
    table = read(
        "well,drug,Stock conc (mM),Gap (µm),Final conc (nM)\n"
        "A1,DMSO,0,5,0\nA2,taxol,1,5,10\nA3,taxol,10,5,1000"
    )
    assert treatments(table) == SERIES
    assert notes(table).endswith("not otherwise used: Stock conc (mM), Gap (µm).")


def test_a_dose_s_header_can_name_the_drug(read):
    table = read("well,Taxol conc. (nM)\nA1,0\nA2,10\nA3,1000")
    assert table["condition"].tolist() == ["untreated", "Taxol", "Taxol"]
    assert table["dose"].tolist() == [0, 0.01, 1]


def test_a_grid_s_heading_gives_the_unit(read):
    table = read(f"Dose response, May\n{DRUGS}\n\nConcentration in nM\nRow{DOSES}")
    assert treatments(table) == SERIES


def test_excel_s_ms_dos_micro_sign_is_micro(read):
    text = "Well,Treatment,Dose (µM)\nA1,DMSO,0\nA2,taxol,0.01\nA3,taxol,1"
    assert treatments(read(text.encode("cp850"))) == SERIES
    with pytest.raises(InputError, match=r'"\?M" is not a unit'):
        read(text.encode("ascii", "replace"))
    assert treatments(read(text.replace("µ", "u"))) == SERIES


@pytest.mark.parametrize(("stray", "message"), [(b"\x81", "is not text in"), (b"\xb5", "garbled")])
def test_a_stray_byte_never_garbles_a_condition(read, stray, message):
    with pytest.raises(InputError, match=f"map.csv.* {message}.*as UTF-8"):
        read("well,condition,note\nA1,Contrôle,\nA2,x,".encode() + stray)


@pytest.mark.parametrize(
    "factor", ["Genotype", "cell.line", "siRNA", "Serum (%)", "Drug 2", "Dose level"]
)
def test_a_second_factor_parts_conditions_unless_they_are_pooled_as_offered(read, factor):
    table = read(CROSSED.format(factor))
    assert table["condition"].tolist() == ["DMSO, WT", "taxol, WT", "DMSO, KO", "taxol, KO"]
    assert table[[factor, "Treatment"]].to_numpy().tolist()[2] == ["KO", "DMSO"]
    pooled = read(CROSSED.format(factor), **dict(remedy_in(notes(table)).input))
    assert pooled["condition"].tolist() == ["DMSO", "taxol"] * 2
    assert f"differ in {factor} count as replicates" in notes(pooled)


@pytest.mark.parametrize("name", ["Notes", "Operator", "Replicate no.", "Barcode", "Donor ID"])
def test_bookkeeping_never_parts_conditions(read, name):
    table = read(CROSSED.format(name))
    assert table[["plate", "condition"]].sum(axis=1).tolist() == ["DMSO", "taxol"] * 2
    assert notes(table) == f"Kept in the table of wells, and not otherwise used: {name}."


def test_an_unknown_column_in_which_replicates_differ_is_named_with_a_remedy(read):
    table = read(CROSSED.format("Höhe über Null"))
    assert table["condition"].nunique() == 2
    parted = read(CROSSED.format("Höhe über Null"), **dict(remedy_in(notes(table)).input))
    assert parted["condition"].nunique() == 4


def test_a_column_headed_condition_is_taken_at_its_word_and_the_factor_is_named(read):
    table = read(CROSSED.format("Cell line").replace("Treatment", "Condition"))
    assert table["condition"].tolist() == ["DMSO", "taxol"] * 2
    assert "differ in Cell line count as replicates" in notes(table)


def test_a_gene_s_guides_are_its_replicates(read):
    table = read("well,gene,guide\nA1,control,c1\nA2,control,c2\nA3,NF1,n1\nA4,NF1,n2")
    assert table["condition"].tolist() == ["control", "control", "NF1", "NF1"]
    assert "differ in guide" in notes(table)


def test_a_second_drug_and_its_dose_are_part_of_the_condition(read):
    table = read(
        "well,drug1,drug1.conc,drug1.units,drug2,drug2.conc,drug2.units\n"
        "A1,a,1,uM,,,\nA2,a,1,uM,b,10,nM\nA3,a,2,uM,b,0.01,uM\nA4,a,1,uM,b,10,uM"
    )
    assert table["condition"].tolist() == ["a", "a, b, 0.01 µM", "a, b, 0.01 µM", "a, b, 10 µM"]
    assert table["dose"].tolist() == [1, 1, 2, 1]


def test_a_barcode_under_which_wells_recur_is_the_plate(read):
    assert read("barcode,well,drug\n7,A1,x\n8,A1,y")["plate"].tolist() == ["7", "8"]


@pytest.mark.parametrize("first", ["Drug", "Layout"])
def test_a_sheet_for_each_variable(read_sheets, first):
    table = read_sheets({first: DRUGS, "Doses (nM)": DOSES, "Protocol": "Seed on Monday"})
    assert treatments(table) == SERIES
    assert notes(table) == "Unused sheets of the plate map: Protocol."


def test_a_sheet_of_cell_lines_is_a_factor_and_any_other_is_kept(read_sheets):
    grid = ",1,2\nA,{},{}\nB,{},{}".format
    table = read_sheets(
        {"Drug": grid(*"xyxy"), "Cell line": grid(*"HHUU"), "Shelf": grid(*"1111")},
    )
    assert table["condition"].tolist() == ["x, H", "y, H", "x, U", "y, U"]
    assert set(table["Shelf"]) == {"1"}


@pytest.mark.parametrize(
    "sheets",
    [
        {"1": DRUGS, "2": DRUGS, "Dose (nM)": DOSES},
        {f"Plate {n} {name}": g for n in "12" for name, g in (("drug", DRUGS), ("dose nM", DOSES))},
    ],
)
def test_sheets_for_plates_and_for_variables_together(read_sheets, sheets):
    table = read_sheets(sheets)
    assert (table["plate"].sum(), treatments(table)) == ("111222", SERIES * 2)


@pytest.mark.parametrize(
    ("content", "conditions"),
    [
        ("well,what,how\nA1,x,y", ["x"]),
        ("Against DMSO\n,1,2\nA,x\nDose,1,2\nA,1", ["x"]),
        ("well;drug;dose\nA1;x;1,250", ["x"]),
    ],
)
def test_the_remedy_of_a_refusal_works(read, content, conditions):
    with pytest.raises(InputError) as refusal:
        read(content)
    table = read(content, **dict(remedy_in(refusal.value).input))
    assert table["condition"].tolist() == conditions


def generated_map(rng):
    """A map of `SERIES` in two cell lines, under random headers, in a random layout."""

    def styled(*names):
        name = rng.choice(names)
        return rng.choice([name, name.title(), name.upper(), name.replace(" ", "_"), f" {name} "])

    dose = styled("dose", "conc", "final concentration", "drug conc.", "dosage", "test dose")
    unit = styled("unit", "units", "dose unit", "concentration units", "measure")
    columns = {
        styled("perturbation", "treatment", "drug name", "compound"): ["DMSO", "taxol", "taxol"]
        * 2,
        styled("cell line", "genotype", "cell type", "medium"): [*"aaabbb"],
        styled("notes", "operator", "replicate", "lot no", "stock conc"): [*"123456"],
    } | rng.choice(
        [
            {dose + rng.choice([" (nM)", " [nM]", "_nM", " in nM"]): ["0", "10", "1000"] * 2},
            {dose: ["0 M", "10 nM", "1µM"] * 2},
            {dose: ["0", "10", "1"] * 2, unit: ["nM", "nM", "uM"] * 2},
        ]
    )
    names = rng.sample(list(columns), len(columns))
    if rng.random() < 0.5:
        wells = [row + column for row in "AB" for column in "123"]
        body = zip(wells, *(columns[name] for name in names), strict=True)
        rows = [[styled("well", "well id"), *names], *rng.sample(list(body), 6)]
    else:
        rows = [
            row
            for name in names
            for row in (
                *rng.choice([([name], ["", *"123"]), ([name, *"123"],)]),
                ["A", *columns[name][:3]],
                ["B", *columns[name][3:]],
                [],
            )
        ]
    text = rng.choice(["\n", "\r\n"]).join(map(rng.choice(",;\t").join, rows))
    return text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


def test_generated_maps_give_the_truth(read):
    truth = [[f"{name}, {line}", dose, unit] for line in "ab" for name, dose, unit in SERIES]
    for seed in range(60):
        content = generated_map(random.Random(seed))
        assert treatments(read(content)) == truth, content


def test_a_remark_above_a_grid_does_not_name_it(read):
    assert treatments(read(f"Operator: MK\n{DRUGS}\n\nDose (nM){DOSES}")) == SERIES


def test_a_variable_s_sheet_whose_grid_is_broken_is_refused(read_sheets):
    with pytest.raises(InputError, match="sheet Drug: the grid is not headed"):
        read_sheets({"Drug": ",1,?\nA,x,y\nB,x,y", "Dose": DOSES})


def test_a_period_after_a_word_changes_nothing_unseen(read):
    assert read("plate,well,drug,exclude\n1.0,A1,x,no.")[["plate", "excluded"]].sum().sum() == "1"
    with pytest.raises(InputError, match="only in case or a period"):
        read("well,drug\nA1,DMSO\nA2,DMSO.")
