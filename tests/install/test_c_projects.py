"""A C or C++ project finds Krylith through pkg-config, CMake or Meson, shared or static."""

import json
import shlex
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def version(run, build):
    return json.loads(run("meson", "introspect", "--projectinfo", build))["version"]


@pytest.fixture(scope="module")
def prefix(run, build, tmp_path_factory):
    """The installed tree. It is staged away from the configured prefix, so it must be movable."""
    stage = tmp_path_factory.mktemp("stage")
    run("meson", "install", "-C", build, "--no-rebuild", "--destdir", stage)
    (header,) = stage.rglob("include/krylith.h")
    return header.parents[1]


@pytest.fixture(scope="module")
def libdir(prefix):
    (library,) = prefix.rglob("libkrylith.so")
    return library.parent


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(Path(__file__).with_name("consumer"), tmp_path / "consumer")


@pytest.fixture
def check_program(run, version):
    def check(program, *, shared, **variables):
        assert run(program, **variables) == f"{version} converged 1.000000 2.000000\n"
        needed = run("readelf", "--dynamic", program)
        assert ("[libkrylith.so.0]" in needed) == shared
        assert "libcudart" not in needed

    return check


@pytest.fixture
def pkg_config(run, prefix, libdir):
    def flags(*options):
        command = ["pkg-config", f"--define-variable=prefix={prefix}", *options, "krylith"]
        return shlex.split(run(*command, PKG_CONFIG_PATH=libdir / "pkgconfig"))

    return flags


@pytest.fixture
def compile_c99(run, project):
    def compile_with(*flags):
        strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
        run("cc", *strict, project / "main.c", *flags, "-o", project / "main")
        return project / "main"

    return compile_with


@pytest.fixture
def configure_cmake(run, prefix, project):
    def configure(wanted):
        options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DWANTED_VERSION={wanted}"]
        run("cmake", "-G", "Ninja", "-S", project, "-B", project / "build", *options)

    return configure


def test_installed_command(prefix, libdir, check_command):
    check_command(prefix / "bin" / "krylith", LD_LIBRARY_PATH=libdir)


def test_pkg_config_shared(pkg_config, compile_c99, check_program, libdir, version):
    assert pkg_config("--modversion") == [version]
    assert pkg_config("--libs") == [f"-L{libdir}", "-lkrylith"]
    program = compile_c99(*pkg_config("--cflags", "--libs"))
    check_program(program, shared=True, LD_LIBRARY_PATH=libdir)


def test_pkg_config_static(pkg_config, compile_c99, check_program):
    flags = pkg_config("--static", "--cflags", "--libs")
    flags[flags.index("-lkrylith")] = "-l:libkrylith.a"
    check_program(compile_c99(*flags), shared=False)


def test_cmake_from_cpp(run, configure_cmake, check_program, project, version):
    configure_cmake(version)
    run("cmake", "--build", project / "build")
    check_program(project / "build" / "shared", shared=True)
    check_program(project / "build" / "static", shared=False)


def test_cmake_refuses_a_later_version(configure_cmake):
    with pytest.raises(AssertionError, match=r"requested\s+version\s+\"0\.999\""):
        configure_cmake("0.999")


def test_meson_subproject(run, clone, check_program, project):
    shutil.copytree(clone, project / "subprojects" / "krylith")
    options = ["--force-fallback-for=krylith", "-Dkrylith:cuda=disabled"]
    run("meson", "setup", project / "build", project, *options)
    run("ninja", "-C", project / "build")
    check_program(project / "build" / "shared", shared=True)
    check_program(project / "build" / "static", shared=False)
