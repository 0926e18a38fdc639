from harness.faults.component_restart import CONTROLLERS, ComponentRestart


class ControllerManagerRestart(ComponentRestart):
    name = "controller_manager_restart"
    mix, _order = "main", 9
    component = CONTROLLERS


controller_manager_restart = ControllerManagerRestart()
