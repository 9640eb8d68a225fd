"""Where fakesnow differs from Snowflake, and how the tests make up for it. The product never knows."""

import re
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import pyarrow
import sqlglot
from fakesnow import arrow, copy_into, rowtype, transforms, variables
from fakesnow.cursor import FakeSnowflakeCursor
from snowflake.connector.errors import ProgrammingError
from sqlglot import exp

DONE = "select 'Statement executed successfully.' as status"
USER_STAGE = "_fs_global.main.user_stage"
# Accepted and recorded, but without effect.
IGNORED = re.compile(
    r"alter session|use (warehouse|role)|grant |revoke |remove |comment (if exists )?on column"
    r"|alter (table|view) \S+ (alter|modify)\b.*\bcomment\b|alter table \S+ (resume|suspend) recluster",
    re.I | re.S,
)
NO_GRANTS = "select '' as \"privilege\", '' as \"granted_to\", '' as \"grantee_name\" where false"
# Its information_schema.tables has no views.
TABLES = """(select name as table_name, schema_name as table_schema, replace(kind, 'TABLE', 'BASE TABLE') as table_type
    from _fs_global._fs_information_schema._fs_show_objects where database_name = current_database())"""
DDL = re.compile(r"(create|alter(?! session)|drop|comment|grant|revoke)\b", re.I)


def adapt(session, sql):
    """Return what fakesnow must run to have the effect that `sql` has on Snowflake."""
    duck = session.connection._duck_conn
    code = re.sub(r"\A(\s+|/\*.*?\*/|(--|//)[^\n]*)+", "", sql, flags=re.S)
    if DDL.match(code) and session.in_transaction:
        duck.execute("commit")
        session.in_transaction = False
    if control := re.match(r"(begin|start)\b|commit\b|rollback\b", code, re.I):
        if session.in_transaction == bool(control[1]):
            return DONE
        session.in_transaction = bool(control[1])
        return "begin" if control[1] else control[0]
    if IGNORED.match(code):
        return DONE
    if re.match(r"show grants", code, re.I):
        return NO_GRANTS
    if "information_schema.policy_references(" in code:
        return NO_GRANTS
    if changed := re.match(r"select system\$last_change_commit_time\('(.*)'\)", code):  # a hash stands in
        (token,) = duck.execute(f"select count(*) + sum(hash(t) >> 24) from {changed[1]} t").fetchone()
        return f"select {token or 0}"
    if re.match(r"show objects", code, re.I):
        require_schema(session, sqlglot.parse_one(code, read="snowflake").find(exp.Table))
    if temporary := re.match(r"(create (?:or replace )?)temp(?:orary)? (table|view) ([^\s(]+)", code, re.I):
        session.temporary.append((temporary[2], temporary[3]))
        return f"{temporary[1]}{code[temporary.start(2) :]}"
    if "table_type from information_schema.tables" in code:
        return code.replace("information_schema.tables", TABLES)
    if re.match(r"put |copy ", code, re.I):
        return code.replace("@~/", f"@{USER_STAGE}/")
    return code


def require_schema(session, schema):
    found = session.connection._duck_conn.execute(
        "select 1 from duckdb_schemas() where upper(database_name) = upper(?) and upper(schema_name) = upper(?)",
        [schema.db or session.connection.database, schema.name],
    )
    if not found.fetchall():
        message = "SQL compilation error:\nObject does not exist, or operation cannot be performed."
        raise ProgrammingError(msg=message, errno=2043, sqlstate="02000")


@contextmanager
def patched():
    execute, run, read = (
        FakeSnowflakeCursor.execute,
        FakeSnowflakeCursor._execute,
        copy_into.ReadCSV.read_expression,
    )

    to_struct = arrow.timestamp_to_sf_struct

    def keep_null_times(times):
        """fakesnow sends a null timestamp as 1970."""
        struct, nulls = to_struct(times), pyarrow.array(times.is_null().to_pylist(), pyarrow.bool_())
        return pyarrow.StructArray.from_arrays(struct.flatten(), fields=list(struct.type), mask=nulls)

    def execute_or_refuse(cursor, *args, **kwargs):
        """Any other error becomes an HTTP 500, which hides its message."""
        try:
            return execute(cursor, *args, **kwargs)
        except ProgrammingError:
            raise
        except Exception as error:
            raise ProgrammingError(msg=f"{error}", errno=100000, sqlstate="22000") from None

    def run_merge_natively(cursor, statement, params=None):
        """fakesnow's own merge fails in a transaction, and on unqualified values."""
        if isinstance(statement, exp.Merge):
            (count,) = cursor._duck_conn.execute(statement.sql("duckdb")).fetchone()
            statement = sqlglot.parse_one(f'select {count} as "number of rows inserted"')
        run(cursor, statement, params)

    def read_as_text(csv, url):
        """Snowflake guesses neither types nor a dialect, and a quoted field is never NULL."""
        call = read(csv, url)
        for name, value in {
            "all_varchar": True,
            "allow_quoted_nulls": False,
            "sep": ",",
            "escape": '"',
        }.items():
            call.append("expressions", csv.make_eq(name, value))
        return call

    with ExitStack() as stack:
        for change in (
            patch.object(FakeSnowflakeCursor, "execute", execute_or_refuse),
            patch.object(FakeSnowflakeCursor, "_execute", run_merge_natively),
            patch.object(transforms, "merge", lambda statement: [statement]),
            patch.object(copy_into.ReadCSV, "read_expression", read_as_text),
            patch.object(arrow, "timestamp_to_sf_struct", keep_null_times),
            # It takes any $word, even in a string, for a session variable.
            patch.object(variables.Variables, "inline_variables", lambda _, sql: sql),
            patch.dict(rowtype.duckdb_to_sf_type, SMALLINT="fixed", TINYINT="fixed", FLOAT="real"),
        ):
            stack.enter_context(change)
        yield
