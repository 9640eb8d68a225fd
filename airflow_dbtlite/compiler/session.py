"""The state that a full compile and a partial parse share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from airflow_dbtlite.compiler.builder import Builder
from airflow_dbtlite.compiler.validation.lint import check_project_keys
from airflow_dbtlite.manifest.nodes import Settings
from airflow_dbtlite.manifest.target import TargetProfile
from airflow_dbtlite.project.packages import read_package, read_packages, vars_of_file, with_vars
from airflow_dbtlite.project.tracked_files import TrackedFiles
from airflow_dbtlite.templating.context.base import Engine
from airflow_dbtlite.templating.context.inputs import input_digest
from airflow_dbtlite.templating.context.values import RenderEnvironment, ValueScope
from airflow_dbtlite.templating.invocation import Invocation
from airflow_dbtlite.templating.jinja.direct_macros import DirectMacros
from airflow_dbtlite.templating.jinja.sandbox import Templates
from airflow_dbtlite.templating.lookup import MacroIndex
from airflow_dbtlite.warehouses.registry import warehouse_class


class ParseSession:
    """The packages and render environment of one parse, and the record of the inputs that it read."""

    def __init__(
        self,
        tracked: TrackedFiles,
        target: TargetProfile,
        vars: Mapping[str, Any],
        invocation: Invocation,
        stored: Callable[[str], bytes | None] = lambda _: None,
    ) -> None:
        self._tracked, self._target, self._vars = tracked, target, vars
        self.warehouse = warehouse_class(target.type)
        self.environment = RenderEnvironment(
            Templates(parsing=True, direct=True, stored=stored), invocation, target
        )
        self.environment.seen.update(("target:type", "target:database", "target:schema", "plug-in"))
        # YAML has no queries to wait for, so an unknown name in it is an error at once.
        self.in_yaml = RenderEnvironment(Templates(parsing=False, direct=True), invocation, target)
        # As in dbt, dbt_project.yml cannot read the vars that it declares.
        declared = vars_of_file(tracked)
        self.render = ValueScope(self.in_yaml, {**declared.data, **target.vars, **vars}).evaluate
        project = read_package(tracked, "", self.render)
        assert project is not None
        check_project_keys(project.config)
        self.packages = read_packages(with_vars(project, declared), self.render)

    def builder(self, settings: Settings, macros: MacroIndex) -> Builder:
        engine = Engine(
            environment=self.environment,
            project_dir=self._tracked.root,
            settings=settings,
            target=self._target,
            vars=self._vars,
            macros=macros,
            warehouse=self.warehouse,
            direct_macros=DirectMacros(self.environment.templates.environment),
        )
        return Builder(engine, self.packages, self.in_yaml.seen)

    def inputs(self) -> dict[str, str]:
        keys = sorted(self.environment.seen | self.in_yaml.seen)
        return {key: input_digest(key, self.environment.invocation, self._target, self._vars) for key in keys}
