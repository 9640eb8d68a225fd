"""A copy of a project's files compiles to the same version."""

from airflow_dbtlite.compiler.load import load_manifest
from airflow_dbtlite.manifest.target import TargetProfile
from airflow_dbtlite.project.copies import packed, unpack
from airflow_dbtlite.project.tracked_files import LARGEST_SEED_READ

TARGET = TargetProfile(type="duckdb", name="dev", database="warehouse", schema="app")


def test_a_copy_has_packages_folders_beside_the_project_and_links_to_large_seeds(duckdb_project, tmp_path):
    duckdb_project.configure("model-paths: [models, ../common]")
    duckdb_project.write(
        {
            "models/m.sql": "select 1",
            "../common/shared.sql": "select 2",
            "../kit/dbt_project.yml": "name: kit",
            "../kit/models/of_kit.sql": "select 3",
            "packages.yml": "packages: [{local: ../kit}]",
            "seeds/large.csv": "id\n" + "1\n" * LARGEST_SEED_READ,
        }
    )
    duckdb_project.run("deps")
    header = load_manifest(duckdb_project.dir, TARGET).header
    content = packed(duckdb_project.dir, header.reads, header.files_digest)
    assert len(content) < 5000

    duckdb_project.write({"../common/shared.sql": "select 4"})
    assert packed(duckdb_project.dir, header.reads, header.files_digest) is None
    unpack(content, tmp_path / "copy", duckdb_project.dir)
    earlier = load_manifest((tmp_path / "copy/project").resolve(), TARGET)
    assert earlier.header.files_digest == header.files_digest
    assert earlier.node("model.shop.shared").raw_code == "select 2"
