-- The rule for all three measures: a day counts with 8 articles and 4 distinct scores (paper, appendix D).
create or replace temp macro _counting(n_articles, n_distinct_scores) as n_articles >= 8 and n_distinct_scores >= 4
