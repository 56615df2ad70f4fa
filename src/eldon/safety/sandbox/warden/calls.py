"""Linux's system calls that the sandbox cares about."""

import os
import sys

# On x86-64 and on ARM64, which lacks the older forms.
_NUMBERS = {
    "open": (2, None), "openat": (257, 56), "creat": (85, None), "openat2": (437, 437), "truncate": (76, 45),
    "unlink": (87, None), "unlinkat": (263, 35), "rmdir": (84, None), "link": (86, None), "linkat": (265, 37),
    "rename": (82, None), "renameat": (264, 38), "renameat2": (316, 276), "symlink": (88, None), "symlinkat": (266, 36),
    "chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53), "fchmodat2": (452, 452),
    "chown": (92, None), "fchown": (93, 55), "lchown": (94, None), "fchownat": (260, 54),
    "utime": (132, None), "utimes": (235, None), "futimesat": (261, None), "utimensat": (280, 88),
    "setxattr": (188, 5), "lsetxattr": (189, 6), "fsetxattr": (190, 7), "setxattrat": (463, 463),
    "removexattr": (197, 14), "lremovexattr": (198, 15), "fremovexattr": (199, 16), "removexattrat": (466, 466),
    "file_setattr": (469, 469),
    "kill": (62, 129), "tkill": (200, 130), "tgkill": (234, 131), "pidfd_send_signal": (424, 424),
    "rt_sigqueueinfo": (129, 138), "rt_tgsigqueueinfo": (297, 240), "prlimit64": (302, 261),
    "socket": (41, 198), "socketpair": (53, 199), "io_uring_setup": (425, 425), "seccomp": (317, 277),
    "add_key": (248, 217), "request_key": (249, 218), "keyctl": (250, 219),
    "shmget": (29, 194), "shmat": (30, 196), "shmctl": (31, 195),
    "msgget": (68, 186), "msgsnd": (69, 189), "msgrcv": (70, 188), "msgctl": (71, 187),
    "semget": (64, 190), "semop": (65, 193), "semctl": (66, 191), "semtimedop": (220, 192),
}  # fmt: skip
_IS_ARM = sys.platform == "linux" and os.uname().machine == "aarch64"

ARCHITECTURE = 0xC00000B7 if _IS_ARM else 0xC000003E
NUMBERS = {name: number for name, both in _NUMBERS.items() if (number := both[_IS_ARM]) is not None}

# What each argument is: d a descriptor, p a path (from the d before it), l a path whose last link isn't followed,
# f flags that can turn a p into an l, and - anything else.
OPENING = {"open": "p", "openat": "dp", "creat": "p"}
MOVING = {
    "unlink": "l", "unlinkat": "dl", "rmdir": "l", "symlink": "-l", "symlinkat": "-dl",
    "link": "ll", "linkat": "dldl", "rename": "ll", "renameat": "dldl", "renameat2": "dldl",
}  # fmt: skip
ALTERING = {
    "truncate": "p", "chmod": "p", "fchmod": "d", "fchmodat": "dp", "fchmodat2": "dp-f",
    "chown": "p", "fchown": "d", "lchown": "l", "fchownat": "dp--f",
    "utime": "p", "utimes": "p", "futimesat": "dp", "utimensat": "dp-f",
    "setxattr": "p", "lsetxattr": "l", "fsetxattr": "d", "removexattr": "p", "lremovexattr": "l", "fremovexattr": "d",
}  # fmt: skip
SIGNALLING = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")
"""The first argument of these is a process."""
