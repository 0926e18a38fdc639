from harness.capability import Capability
from harness.faults.pressure import Pressure


class PidPressure(Pressure):
    name = "pid_pressure"
    needs = (Capability.PID_PRESSURE,)
    mix, _order = "main", 4
    resource = "pids"


pid_pressure = PidPressure()
