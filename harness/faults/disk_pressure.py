from harness.capability import Capability
from harness.faults.pressure import Pressure


class DiskPressure(Pressure):
    name = "disk_pressure"
    needs = (Capability.DISK_PRESSURE,)
    mix, _order = "main", 3
    resource = "disk"


disk_pressure = DiskPressure()
