import pytest

from tests.support.comparison import relations, twins

SIZES = """
    select table_name, column_name, character_maximum_length, numeric_precision, numeric_scale
    from information_schema.columns where table_schema = 'app' order by 1, 2
"""


@pytest.mark.parametrize("warehouse", ["postgres", "duckdb"])
def test_taking_turns_with_dbt_gives_the_tables_of_dbt_alone(request, tmp_path, dbt, warehouse):
    server = request.getfixturevalue("postgres_server") if warehouse == "postgres" else None
    with twins(tmp_path, "incremental", server) as (alone, shared):
        for step in (1, 2, 3, 4):
            command = f"run --vars 'step: {step}' --event-time-start 2024-01-01 --event-time-end 2024-01-03"
            by_dbt = [project.start(command, dbt) for project in ([alone, shared] if step % 2 else [alone])]
            outputs = [process.communicate()[0] for process in by_dbt]
            assert not any(process.returncode for process in by_dbt), outputs
            if step % 2 == 0:
                shared.run(command)
            assert relations(shared) == relations(alone), f"step {step}"
            assert shared.sql(SIZES) == alone.sql(SIZES), f"step {step}"
