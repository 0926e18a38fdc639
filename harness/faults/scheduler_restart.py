from harness.faults.component_restart import SCHEDULER, ComponentRestart


class SchedulerRestart(ComponentRestart):
    name = "scheduler_restart"
    mix, _order = "main", 8
    component = SCHEDULER


scheduler_restart = SchedulerRestart()
