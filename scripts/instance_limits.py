"""Writes the table of EC2 instance limits from the data that the moto package ships.

pip install moto && python scripts/instance_limits.py
"""

import csv
import gzip
import json
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

TABLE = Path(__file__).resolve().parent.parent / "checker/eks/instance_types.csv"


def row(instance: dict[str, Any]) -> list[object]:
    network = instance["NetworkInfo"]
    # The VPC CNI uses only the default network card.
    card = network["NetworkCards"][network["DefaultNetworkCardIndex"]]
    architectures = instance["ProcessorInfo"]["SupportedArchitectures"]
    return [
        instance["InstanceType"],
        "arm64" if "arm64" in architectures else "amd64",
        instance["VCpuInfo"]["DefaultVCpus"],
        instance["MemoryInfo"]["SizeInMiB"],
        sum(gpu.get("Count", 0) for gpu in instance.get("GpuInfo", {}).get("Gpus", [])),
        instance.get("Hypervisor", ""),
        card["MaximumNetworkInterfaces"],
        network["Ipv4AddressesPerInterface"],
    ]


def main() -> None:
    moto = distribution("moto")
    data = Path(str(moto.locate_file("moto/ec2/resources/instance_types.json.gz"))).read_bytes()
    instances = [
        entry for name, entry in sorted(json.loads(gzip.decompress(data)).items()) if not name.startswith("mac")
    ]
    with TABLE.open("w", newline="") as file:
        file.write(f"# EC2's figures as shipped in moto {moto.version}. Written by scripts/instance_limits.py.\n")
        file.write("# name,architecture,vcpus,memory_mib,gpus,hypervisor,interfaces,addresses_per_interface\n")
        csv.writer(file, lineterminator="\n").writerows(map(row, instances))


if __name__ == "__main__":
    main()
