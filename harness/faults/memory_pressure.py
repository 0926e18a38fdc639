from harness.capability import Capability
from harness.faults.pressure import Pressure


class MemoryPressure(Pressure):
    name = "memory_pressure"
    needs = (Capability.MEMORY_PRESSURE,)
    mix, _order = "main", 2
    resource = "memory"


memory_pressure = MemoryPressure()
