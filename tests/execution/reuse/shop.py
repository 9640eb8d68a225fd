"""A project over two sources, for the tests of `reuse`."""

X, Y = "{{ source('raw', 'x') }}", "{{ source('raw', 'y') }}"


def prepared(project, files, config=""):
    project.configure(f"models: {{+materialized: table}}\n{config}")
    project.write({"models/raw.yml": "sources: [{name: raw, tables: [{name: x}, {name: y}]}]"} | files)
    project.sql("create schema raw")
    for name in "xy":
        project.sql(f"create table raw.{name} (id int, n int); insert into raw.{name} values (1, 1), (2, 2)")
    return project


def built(project, flags="", fails=False):
    """Run `build --reuse`, and return why each node that was not reused ran, by name."""
    project.run(f"build --reuse {flags}", fails=fails)
    return {
        result["unique_id"].split(".")[2]: result["adapter_response"].get("built_since")
        for result in project.artifact("run_results.json")["results"]
        if result["status"] != "reused" and not result["unique_id"].startswith("operation.")
    }
