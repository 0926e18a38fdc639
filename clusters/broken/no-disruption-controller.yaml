version: 1
description: Disruption budgets never get a status.
extends: default
mustFail: [PDB-3, PDB-5, PDB-7, PDB-8, PDB-9, PDB-11]
controllerManager:
  flags:
    controllers: ["*", -disruption-controller]
