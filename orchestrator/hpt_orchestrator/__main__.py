"""The `hpt` command's entry point."""

import importlib.util
import sys

_REPAIR = """\
hpt is damaged: its `hpt` package is missing. The distributions hpt and hpt-sdk both hold that
package, so uninstalling one takes it from the other. To repair it, run

    {python} -m pip uninstall -y hpt-sdk
    {python} -m pip install --force-reinstall --no-deps SOURCE

where SOURCE is the folder, wheel or git URL that you installed hpt from."""


def main() -> None:
    sdk = importlib.util.find_spec("hpt")
    # A folder that is left over, or happens to be called hpt, is found too, but has no origin.
    if sdk is None or sdk.origin is None:
        sys.exit(_REPAIR.format(python=sys.executable))
    try:
        from hpt_orchestrator.cli.app import run_command_line

        run_command_line()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
