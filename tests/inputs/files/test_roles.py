"""Columns get their roles from what they hold, and a guess that matters is refused."""

import pytest

from stream_app.errors import InputError
from stream_app.events import seconds
from stream_app.inputs.files.datasets import read_dataset

EDGES = "from,to,time\n1,2,2024-03-01\n2,3,2024-03-02\n3,4,2024-03-03\n"
MARCH_13 = seconds("2024-03-13")


@pytest.fixture
def read(tmp_path):
    def read(edges=EDGES, labels=None, features=None, **options):
        paths = {}
        for name, text in {"edges": edges, "labels": labels, "features": features}.items():
            if text is not None:
                paths[name] = tmp_path / f"{name}.csv"
                paths[name].write_text(text)
        return read_dataset(**paths, **options)

    return read


@pytest.mark.parametrize(
    "table",
    [
        "from,to,settled\na,b,2024-03-13\n",
        "from,to,settled\na,b,13 Mar 2024\n",
        "from,to,booking\na,b,20240313\n",
        "from,to,block_timestamp\na,b,1710288000\n",
        "who,whom,paidAt\na,b,1710288000000\n",
        "from,to,date,time,tz\na,b,2024-03-12,7:00 PM,America/Chicago\n",
        "from,to,trans_date,trans_time\na,b,2024-03-13,00:00:00\n",
        "a,b,2024-03-13\nb,c,2024-03-13\n",
    ],
)
def test_the_edges_time_is_found_whatever_it_is_called(read, table):
    assert set(read(table, timed=None).edge_times) == {MARCH_13}


@pytest.mark.parametrize(
    ("tables", "flag"),
    [
        ({"edges": "from,to,sent,paid\na,b,2024-03-01,2024-03-02\n"}, "--time-column"),
        ({"labels": "vertex,label,born\n1,x,1990-03-01\n"}, "--labels-time-column"),
        ({"labels": "vertex,label,seen\n1,x,1710288000\n"}, "--labels-time-column"),
        ({"features": "id,loaded,risk\n1,2024-03-30,0.9\n"}, "--features-time-column"),
        ({"labels": "vertex,label,date\n1,x,45356\n"}, "1970"),
        ({"edges": "from,to,date\na,b,45356\n"}, "day numbers"),
        ({"edges": "from,to,date,time\na,b,2024-03-01,0930\n"}, "time of day"),
        ({"features": "id,event_timestamp,risk\n1,45356,0.9\n"}, "--features-time-column"),
        ({"labels": "id,customer_id,label\n1,4,x\n2,1,y\n"}, "--vertex-column"),
        ({"features": "id,user_id,age\n1,4,30\n2,1,40\n"}, "--features-vertex-column"),
        ({"edges": "userId,movieId,time\n1,1,5\n2,1,6\n"}, "--target-kind"),
        ({"edges": "to,amount,time\nb,120.5,5\n"}, "--source-column"),
        ({"edges": "from,to,time\na,,5\n"}, "--skip-empty-ends"),
        ({"labels": "vertex,label\n1,20.1\n2,20.2\n"}, "measurements"),
        ({"labels": "account\n1\n2\n"}, "--positive"),
    ],
)
def test_a_guess_that_would_change_the_result_is_refused(read, tables, flag):
    with pytest.raises(InputError, match=flag):
        read(**tables, timed=True)


@pytest.mark.parametrize(
    "labels",
    [
        "id,account_id,label\n1,b,x\n2,a,y\n",
        "id,owner,label\n1,b,x\n2,a,y\n",
        "case,party,label\nk1,b,x\nk2,a,y\n",
        ",customer,label\n0,b,x\n1,a,y\n",
    ],
)
def test_the_column_that_holds_the_graphs_ids_is_the_vertex(read, labels):
    assert read("from,to\na,b\n", labels).labels == [("b", "x"), ("a", "y")]


@pytest.mark.parametrize(
    "cases",
    [
        "1\n3\n",
        "customer_id\n1\n3\n",
        "account,reported_at\n1,2024-03-05\n3,2024-03-06\n",
        "1,2024-03-05\n3,2024-03-06\n",
    ],
)
def test_a_list_of_cases_is_of_the_positive_class(read, cases):
    assert read(labels=cases, positive="bad").labels == [("1", "bad"), ("3", "bad")]


@pytest.mark.parametrize(
    "header",
    ["nameOrig,nameDest", "txId1,txId2", "orig_acct,bene_acct", "payer,payee", "Account,Account"],
)
def test_the_ends_of_known_payment_files_are_found(read, header):
    assert read(f"step,{header},fee\n1,a,b,2\n").edges.ids == ["a", "b"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$5,001", "($2)"], [5001, -2]),
        (["1.200,50 €", "3 €"], [1200.5, 3]),
        (["12%", "-7.5%"], [12, -7.5]),
        (["12 kg", "#VALUE!"], [12, None]),
        (["12 kg", "3 g"], ["12 kg", "3 g"]),
        (["1.2.3", "10.11.12"], ["1.2.3", "10.11.12"]),
        (["-inf", "2"], [None, 2]),
        (["2.601", "1.200,5"], [2601, 1200.5]),
        (["13/03/2024", "NA"], [MARCH_13, None]),
    ],
)
def test_a_features_quantities_are_read_as_people_write_them(read, cells, values):
    table = "id,x\n" + "".join(f'{row},"{cell}"\n' for row, cell in enumerate(cells, 1))
    assert [row.values["x"] for row in read(features=table).features] == values


def test_vectors_and_long_tables_give_a_feature_for_each_place_and_name(read):
    [row] = read(features="id,v\n1,[ 0.5 -1e-1]\n").features
    assert row.values == {"v[0]": 0.5, "v[1]": -0.1}
    rows = read(features="id,what,reading\n1,a,5\n1,b,6\n2,a,7\n2,b,8\n").features
    assert [row.values for row in rows] == [{"a": 5, "b": 6}, {"a": 7, "b": 8}]


def test_ends_that_may_be_of_two_kinds_get_a_warning(read):
    said = []
    read("drug_id,disease_id\n0,0\n1,0\n", say=said.append)
    assert "0 is both a drug_id and a disease_id" in "".join(said)


def test_rows_with_an_empty_end_can_be_skipped_and_are_counted(read):
    said = []
    dataset = read("from,to\na,b\nc,\n", skip_empty_ends=True, say=said.append)
    assert dataset.edges.ids == ["a", "b"]
    assert "skipped 1 row with an empty end" in "".join(said)


def test_a_look_at_the_first_rows_loses_none_and_counts_none_twice(read):
    said = []
    dataset = read("from,to,note\na,b,x\nfrom,to,note\nb,c,y\n", say=said.append)
    assert len(dataset.edges.sources) == 2
    assert "1 repeated header" in "".join(said)
