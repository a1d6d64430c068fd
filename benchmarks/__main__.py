import importlib
import pkgutil
import sys
from pathlib import Path


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if not module.ispkg]
    names.remove("__main__")
    for unknown in set(sys.argv[1:]) - set(names):
        sys.exit(f"There is no benchmark {unknown}. Use {', '.join(names)}.")
    for name in sys.argv[1:] or names:
        print(f"\n== {name} ==", flush=True)
        importlib.import_module(f"benchmarks.{name}").main()


if __name__ == "__main__":
    main()
