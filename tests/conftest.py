import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

try:
    import PySide6.QtWidgets  # noqa: F401
except ImportError as error:
    if os.environ.get("SONARFUSE_TESTS_NEED_QT"):
        raise
    collect_ignore = ["gui"]
    _skipped = f"The window's tests are skipped: Qt lacks a system library ({error})."

    def pytest_report_header():
        return _skipped
else:
    pytest_plugins = ["pytestqt.plugin"]
