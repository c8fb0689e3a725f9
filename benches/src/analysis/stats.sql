-- What `/v1/stats` counts, but for labels, which an export does not have.
CREATE VIEW parts AS FROM 'parts.parquet';
CREATE MACRO ran(state) AS state IN ('succeeded', 'failed');
SELECT count(DISTINCT session) FROM parts;
SELECT tool, count(*), count_if(state = 'succeeded'), count_if(state = 'failed'), count_if(state = 'skipped'),
    quantile_disc(duration_ms, [0.5, 0.95]) FILTER (ran(state))
FROM parts WHERE kind = 'tool' GROUP BY ALL;
SELECT kind, count(*), histogram(state), quantile_disc(wait_ms, [0.5, 0.95]) FILTER (answer IS NOT NULL)
FROM parts WHERE kind <> 'tool' GROUP BY ALL;
SELECT tool, count(*), histogram(answer), count_if(edited), quantile_disc(wait_ms, [0.5, 0.95]) FILTER (answer IS NOT NULL)
FROM parts WHERE require_confirmation GROUP BY ROLLUP (tool);
SELECT settled_by, histogram(answer), quantile_disc(wait_ms, [0.5, 0.95]) FROM parts WHERE answer IS NOT NULL GROUP BY ALL;
SELECT coalesce(agent, opened_by) AS name, opened_at::date AS day, count_if(kind = 'tool'), count_if(state = 'failed'),
    count_if(require_confirmation), quantile_disc(wait_ms, 0.5) FILTER (require_confirmation AND answer IS NOT NULL)
FROM parts GROUP BY GROUPING SETS (name, day);
