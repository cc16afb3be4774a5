"""scripts/demo alone prepares a new checkout for the README's examples."""

import shutil

from tests.docs.manual import check_readme


def test_readme_after_demo(run, clone, tmp_path):
    checkout = shutil.copytree(clone, tmp_path / "krylith")
    # Without optimisation the build takes seconds.
    run(checkout / "scripts" / "demo", "-Dcuda=disabled", "-Dbuildtype=plain")
    check_readme(checkout, lambda commands: run("env", "-C", checkout, "bash", "-ec", commands))
