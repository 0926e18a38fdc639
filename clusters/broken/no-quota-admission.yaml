version: 1
description: Nothing is charged or refused at admission.
extends: default
mustFail: [QUO-4, QUO-6, QUO-7, QUO-10, QUO-14, QUO-20, QUO-21, QUO-22, QUO-24, QUO-25, ADM-1, ADM-6, ADM-7]
apiServer:
  flags:
    disable-admission-plugins: [ResourceQuota]
