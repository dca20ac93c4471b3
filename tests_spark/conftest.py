import os
import sys
import time
from pathlib import Path

import pytest
from pyspark.sql import SparkSession

LOCAL = {
    "spark.master": "local[2]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


@pytest.fixture(scope="session", autouse=True)
def machine():
    """This Python, on the loopback address, in a zone whose offset is not even whole hours."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Asia/Kathmandu")
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        time.tzset()
        yield
    time.tzset()


@pytest.fixture(scope="session")
def spark(machine):
    with SparkSession.builder.config(map=LOCAL).getOrCreate() as session:
        # Settings under which a careless job would shift ancient dates.
        session.conf.set("spark.sql.parquet.outputTimestampType", "INT96")
        session.conf.set("spark.sql.parquet.datetimeRebaseModeInRead", "LEGACY")
        session.conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY")
        yield session
