-- One row per article in a relation: whether it is fresh, in that no near-copy of it came for its company in the seven
-- days before, from any feed. Two texts are near-copies if the sets of words in their first 300 characters have a cosine
-- of 0.8 or more. Only the company's latest 1,000 articles are compared, so that the work is never quadratic.
create or replace temp macro _freshness_of(relation) as table
with spans as (
    select ticker, min(available_at) - interval 168 hours as from_at, max(available_at) as until_at
    from query_table(relation)
    group by ticker
),

worded as materialized (
    select
        article_id,
        ticker,
        available_at,
        list_distinct([hash(word) for word in regexp_extract_all(lower(left(text, 300)), '[\pL\pN]+')]) as words
    from _named_articles
    inner join spans using (ticker)
    where available_at between from_at and until_at
),

-- Each word sets one of 64 bits. Two texts differ in at least as many words as bits, which rules out most pairs cheaply.
-- Near-copies of m and n words differ in at most m + n - 1.6 sqrt(m n) of them; 1.59 leaves room for rounding.
numbered as materialized (
    select
        article_id,
        ticker,
        epoch_us(available_at) as instant,
        len(words) as n_words,
        list_bit_or([1::ubigint << (word % 64)::ubigint for word in words]) as bits,
        row_number() over (partition by ticker order by available_at, article_id) as place
    from worded
),

counted as (
    select
        *,
        min(place) over (partition by ticker order by instant range 168 * 3600000000 preceding) as first_place
    from numbered
),

candidates as (
    select own.article_id, other.article_id as other_id
    from (
        select *, unnest(range(greatest(first_place, place - 1000), place)) as other_place
        from counted
        semi join query_table(relation) using (article_id)
    ) as own
    inner join numbered as other on other.ticker = own.ticker and other.place = own.other_place
    where bit_count(xor(own.bits, other.bits)) <= own.n_words + other.n_words - 1.59 * sqrt(own.n_words * other.n_words)
),

-- The cosine, squared so that it is compared in whole numbers: 0.8 ** 2 is 16 / 25.
copies as (
    select candidates.article_id
    from candidates
    inner join worded as own using (article_id)
    inner join worded as other on other.article_id = other_id
    where 25 * len(list_intersect(own.words, other.words)) ** 2 >= 16 * len(own.words) * len(other.words)
)

select article_id, article_id not in (from copies) as is_fresh
from query_table(relation)
