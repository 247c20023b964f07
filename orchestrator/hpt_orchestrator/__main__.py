"""The `hpt` command's entry point."""

import gc
import importlib.util
import sys

_ALLOCATIONS_PER_COLLECTION = 50_000
# While a sampler computes, a verdict waits this long for the GIL after each call to the store.
_SWITCH_SECONDS = 0.001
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
    # By default the garbage collector rescans the libraries' objects as they are imported.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        from hpt_orchestrator.cli.app import run_command_line

        run_command_line()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # Otherwise garbage collection at exit takes a third of a second.


if __name__ == "__main__":
    main()
