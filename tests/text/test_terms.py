import pytest

from citebag.text.terms import MAX_QUERY_TERMS, index_terms, query_terms, rough_counts, terms


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("checkpoint", "Checkpoints"),
        ("cafe", "CAFÉ"),
        ("strasse", "Straße"),
        ("file 12", "ﬁle １２"),
        ("10000", "10,000"),
        ("Donaudampfer", "Donau\u00addampfer"),
        ("столица", "столицей"),
        ("서울", "서울에서는"),
        ("東京", "私は東京都に住む"),
        ("ガス", "ｶﾞｽ"),
        ("กรุงเทพ", "ไปกรุงเทพมหานคร"),
        ("किताब", "किताबें"),
        ("busy timeout", "sqlite3_busy_timeout"),
        ("read timeout", "client.readTimeoutSeconds"),
        ("readtimeout", "ReadTimeout"),
        ("3.11", "python3.11"),
        ("3.11", "3.11.2"),
    ],
)
def test_a_word_is_found_however_it_is_written(typed, written):
    assert query_terms(typed)
    assert set(query_terms(typed)) <= set(index_terms(written))


def test_names_and_versions_stay_distinct():
    assert terms("3.11") == ["3.11"]
    assert "snake_case" in terms("snake_case")
    assert "c++" in terms("C++")
    assert "c++" not in terms("C#")


def test_stop_words_count_only_alone_or_in_capitals():
    assert query_terms("What is the tide?") == ["tide"]
    assert query_terms("the who") == ["the", "who"]
    assert query_terms("the WHO AND malaria") == ["who", "malaria"]
    assert query_terms("潮汐是什么") == query_terms("潮汐是")


def test_a_query_gives_a_bounded_number_of_plain_terms():
    assert query_terms('"tide" NEAR(moon*) -^') == ["tide", "near", "moon"]
    assert query_terms("?! ___ \ud800") == []
    assert len(query_terms(" ".join(map(str, range(5_000))))) == MAX_QUERY_TERMS


@pytest.mark.parametrize(
    ("query", "text", "count"),
    [
        ("happy", "Happy, happiness, and HAPPY again", 3),
        ("ai", "AI and AIs, but not said or aisle in Thailand", 2),
        ("1000", "1,000円 and 1000, not 21000 or 10001", 2),
        ("cafe", "Café", 1),
        ("python", "用Python写", 1),
        ("潮", "大潮と小潮", 2),
    ],
)
def test_rough_counts_find_a_term_however_it_is_written(query, text, count):
    assert rough_counts(query, [text, "nothing"]) == [[count], [0]]
