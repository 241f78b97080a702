"""The process that reads logs for a watcher, when they would slow or swell its own process."""

import json
import sys

from tallow.agents.logs import Log
from tallow.meter.index import Indexer, stamped
from tallow.store.database import Store


def main() -> None:
    logs = [Log(*each) for each in json.load(sys.stdin)]
    with Store() as store:
        Indexer(store).index(stamped(logs))


if __name__ == "__main__":
    main()
