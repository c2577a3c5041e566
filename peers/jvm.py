"""Times Calcite's planners, through the program in calcite/."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from argparse import Namespace
from collections.abc import Generator
from pathlib import Path

from install import cached, call, pip_install
from workloads import Result, Workload

# Flink's package on PyPI has Calcite's classes.
FLINK = "2.3.0"
PLANNER_JAR = "flink-table-planner.jar"


def fetch_jars(folder: Path) -> None:
    pip_install(sys.executable, "--no-deps", "--target", folder / "package", f"apache-flink-libraries=={FLINK}")
    jars = folder / "package/pyflink/lib"
    zipfile.ZipFile(jars / f"flink-table-planner-loader-{FLINK}.jar").extract(PLANNER_JAR, folder)
    # Calcite needs Janino and SLF4J from these, and Flink's changes to it need a few of Flink's classes.
    for name in "flink-table-runtime", "flink-table-api-java-uber", "flink-dist":
        shutil.move(jars / f"{name}-{FLINK}.jar", folder)
    shutil.rmtree(folder / "package")


def class_path(jars: Path) -> str:
    path = os.pathsep.join(map(str, [jars / PLANNER_JAR, *sorted(jars.glob(f"*-{FLINK}.jar"))]))
    sources = sorted(Path(__file__).with_name("calcite").glob("*.java"))
    key = FLINK + "".join(source.read_text() for source in sources)
    classes = cached(
        "classes", key, lambda out: call("javac", "-proc:none", "-nowarn", "-cp", path, "-d", out, *sources)
    )
    return f"{classes}{os.pathsep}{path}"


def as_records(workload: Workload) -> str:
    """What `SqlWorkload` reads."""
    records = []
    for table in workload.tables:
        columns = (
            f"{own.name} {own.type} {own.precision} {own.scale} {own.nullable} {own.name in table.key}"
            for own in table.columns
        )
        records.append("\t".join(["table", table.name, str(table.rows), *columns]))
    return "\0".join(records + [f"query\t{name}\t{text}" for name, text in workload.queries.items()])


def measure(args: Namespace, sql: Workload | None) -> Generator[Result, None, None]:
    if not shutil.which("javac"):
        raise SystemExit("Calcite needs a JDK of version 17 or later. In Debian, install default-jdk-headless.")
    jars = cached("flink", FLINK, fetch_jars)
    notice = zipfile.ZipFile(jars / PLANNER_JAR).read("META-INF/NOTICE").decode()
    version = re.findall(r"calcite-core:(\S+)", notice)[0]
    options = vars(args) | {"n": ",".join(map(str, getattr(args, "n", [])))}
    command = ["java", "-XX:+UseParallelGC", "-XX:-UsePerfData", "-Xms2g", "-Xmx8g", "-cp", class_path(jars), "Harness"]
    command += [f"{name}={value}" for name, value in options.items()]
    java = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
    assert java.stdin and java.stdout
    try:
        java.stdin.write(as_records(sql) if sql else "")
        java.stdin.close()
        for line in java.stdout:
            yield Result(version, *json.loads(line))
        if java.wait():
            raise SystemExit("Calcite's harness failed")
    finally:
        java.kill()
