"""Small projects in tests/cases/, each run step by step on PostgreSQL.

A case has `files`, optional `project` (more of dbt_project.yml) and `target` (more of the profile's
output), and `steps`. `beyond_dbt` marks a case that dbt-core does not pass, and says what it does instead.

    sql: TEXT                      run SQL
    write: {PATH: TEXT}            change files
    run: ARGUMENTS                 run dbtlite; `fails: true` expects a non-zero exit,
                                   `may_fail: true` accepts either exit, and
                                   `says: [...]` and `hides: [...]` check its output
    query: SQL, rows: [...]        compare rows; `|` separates columns and `~` is NULL
    artifact: FILE, status: {...}  compare the statuses in target/FILE, keyed by unique id
"""

from pathlib import Path

import pytest
import yaml

CASES = [
    pytest.param(case, id=f"{path.stem}-{case['name']}")
    for path in sorted((Path(__file__).parent / "cases").glob("*.yml"))
    for case in yaml.safe_load(path.read_bytes())
]


@pytest.mark.parametrize("case", CASES)
def test_case(project, case):
    project.configure(case.get("project", ""))
    project.write(case["files"])
    project.write_profile(**case.get("target", {}))
    for step in case["steps"]:
        if "sql" in step:
            project.sql(step["sql"].replace("database warehouse", f"database {project.database.name}"))
        elif "write" in step:
            project.write(step["write"])
        elif "query" in step:
            assert project.sql(step["query"]) == [str(row) for row in step["rows"]], step["query"]
        elif "artifact" in step:
            assert project.statuses(step["artifact"]) == step["status"]
        else:
            output = project.run(
                step["run"], fails=None if step.get("may_fail") else step.get("fails", False)
            )
            for text in step.get("says", []):
                assert text.lower() in output.lower()
            for text in step.get("hides", []):
                assert text not in output
