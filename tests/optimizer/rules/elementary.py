#!/usr/bin/env python3
"""Writes elementary.txt: values of the elementary functions, computed by mpmath to 400 bits.

Usage: elementary.py [POINTS_PER_RANGE] > elementary.txt

A line holds an OpenCL.std name, the arguments and the nearest f64 to the result, as bits, and then
`=`, `<` or `>` for how the true result compares with that f64.
"""
import random
import struct
import sys
from fractions import Fraction

import mpmath as m

m.mp.prec = 400
random.seed(1)


def span(low, high):
    return lambda: random.uniform(low, high)


def sizes(low, high, sign=0):
    return lambda: (sign or random.choice([-1, 1])) * 2 ** random.uniform(low, high)


def near(*points):
    return lambda: random.choice(points) + sizes(-52, -2)()


def among(*points):
    return lambda: float(random.choice(points))


ANY, POSITIVE, SMALL = sizes(-1074, 1023), sizes(-1074, 1023, 1), sizes(-70, 0)
UNIT = [span(-1, 1), sizes(-1074, 0), lambda: random.choice([-1, 1]) * (1 - sizes(-53, -1, 1)())]
ANGLE = [span(-7, 7), ANY, among(0.25, 0.75, 1 / 6, 355, 1e22)]
GROWTH = [span(-3, 3), SMALL, span(-745, 709.7)]
LOGS = [POSITIVE, near(1), among(1, 8, 1000, 1e22, 0.125)]
GAMMA = [span(0, 10), span(-20, 0), span(-180, 171), near(1, 2, -3), sizes(-1000, 0)]
PAIRS = [(span(-4, 4), span(-4, 4)), (ANY, ANY), (among(3, -12, 5), among(4, 5, -5))]
POWERS = [(span(0, 9), span(-40, 40)), (near(1), span(-999, 999)), (among(4, 9, 625), among(0.5, 3, -2, 1.5))]

FUNCTIONS = {
    "radians": (m.radians, [ANY, span(-360, 360)]),
    "degrees": (m.degrees, [sizes(-1074, 1000), span(-7, 7)]),
    "sin": (m.sin, ANGLE),
    "cos": (m.cos, ANGLE),
    "tan": (m.tan, ANGLE),
    "sinpi": (m.sinpi, ANGLE),
    "cospi": (m.cospi, ANGLE),
    "tanpi": (lambda x: m.sinpi(x) / m.cospi(x), ANGLE),
    "asin": (m.asin, UNIT),
    "acos": (m.acos, UNIT),
    "atan": (m.atan, ANGLE),
    "asinpi": (lambda x: m.asin(x) / m.pi, UNIT + [among(1, -1, 0.5)]),
    "acospi": (lambda x: m.acos(x) / m.pi, UNIT + [among(-1, 0, 0.5)]),
    "atanpi": (lambda x: m.atan(x) / m.pi, ANGLE + [among(1, -1)]),
    "sinh": (m.sinh, GROWTH + [span(709, 710.4)]),
    "cosh": (m.cosh, GROWTH + [span(709, 710.4)]),
    "tanh": (m.tanh, GROWTH),
    "asinh": (m.asinh, [span(-3, 3), SMALL, ANY]),
    "acosh": (m.acosh, [span(1, 3), lambda: 1 + sizes(-52, 0, 1)(), sizes(0, 1023, 1)]),
    "atanh": (m.atanh, UNIT),
    "exp": (m.exp, GROWTH),
    "exp2": (lambda x: 2**x, GROWTH + [among(-1074, 10, 1023)]),
    "exp10": (lambda x: 10**x, [span(-3, 3), span(-323, 308), among(1, 2, 22)]),
    "expm1": (m.expm1, GROWTH),
    "log": (m.log, LOGS),
    "log2": (lambda x: m.log(x, 2), LOGS),
    "log10": (m.log10, LOGS),
    "log1p": (m.log1p, [span(-1, 3), SMALL, POSITIVE]),
    "rsqrt": (lambda x: 1 / m.sqrt(x), [POSITIVE, span(0, 4), among(4, 0.0625, 2.0**-1074)]),
    "cbrt": (lambda x: m.sign(x) * m.cbrt(abs(x)), [ANY, among(27, -0.125, 1e15)]),
    "erf": (m.erf, [span(-1, 1), span(-6, 6), SMALL]),
    "erfc": (m.erfc, [span(-6, 6), span(0, 27.2), SMALL]),
    "tgamma": (m.gamma, GAMMA + [among(3, 11, 23)]),
    "lgamma": (lambda x: m.re(m.loggamma(x)), GAMMA + [POSITIVE, span(-3, -2)]),
    "atan2": (m.atan2, PAIRS),
    "atan2pi": (lambda y, x: m.atan2(y, x) / m.pi, PAIRS),
    "hypot": (m.hypot, PAIRS),
    "pow": (m.power, POWERS),
    "powr": (m.power, POWERS),
    "pown": (m.power, [(span(-3, 3), lambda: random.randint(-300, 300)), (among(3, -2), lambda: 21)]),
    "rootn": (lambda x, n: x ** (1 / n), [(POSITIVE, lambda: random.choice([-7, 2, 3, 99])), (among(243, 32), lambda: 5)]),
}


def bits(x):
    return f"{x % 2**32:x}" if isinstance(x, int) else struct.pack(">d", x).hex()


for name, (function, ranges) in FUNCTIONS.items():
    lines = {}
    for draws in ranges * int((sys.argv + [8])[1]):
        arguments = [draw() for draw in (draws if isinstance(draws, tuple) else [draws])]
        true = function(*map(m.mpf, arguments))
        if true == 0 or not 2.0**-1074 <= abs(true) <= sys.float_info.max:
            continue
        nearest = float(int(m.sign(true)) * Fraction(int(true.man)) * Fraction(2) ** int(true.exp))
        side = "=" if abs(true - nearest) < abs(true) * m.mpf(2) ** -350 else "<" if true < nearest else ">"
        lines[" ".join([name, *map(bits, arguments), bits(nearest), side])] = None
    print("\n".join(lines))
