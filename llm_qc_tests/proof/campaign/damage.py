"""Ways to damage one line of a capture. Each changes `lines` in place, at `index`."""

import re
from typing import NamedTuple

from llm_qc_tests.proof.campaign.sources import Line
from llm_qc_tests.proof.reference.wire import SECOND

PRICE = re.compile(r'(?:\["|"price":|"(?:p|px|b|a)":")([\d.]+)')
SIZE = re.compile(r'(?:\["[\d.]+","|"qty":|"(?:q|v|sz)":")([\d.]+)')
ID = re.compile(r'"(?:U|u|pu|seqId|prevSeqId|checksum)":(\d+)|"c":"(\d+)')
MINUTE = 60 * SECOND


def _substitute(random, line, pattern, change):
    matches = list(pattern.finditer(line.text))
    if not matches:
        return line
    # The best levels are listed early, and are the ones that checksums and tickers can see.
    match = random.choice(matches[:3] if random.random() < 0.5 else matches)
    start, end = match.span(match.lastindex)
    return line._replace(text=line.text[:start] + change(line.text[start:end]) + line.text[end:])


def _other_digit(random):
    def change(text):
        significant = text.rstrip("0.") or text[:1]
        place = random.choice([i for i, digit in enumerate(significant) if digit != "."][-3:])
        return (
            text[:place] + random.choice("123456789".replace(text[place], "")) + text[place + 1 :]
        )

    return change


def _later(random, lines, index):
    """The place just after one of the next few lines of the same kind."""
    same = [i for i in range(index + 1, len(lines)) if lines[i].kind == lines[index].kind][:4]
    return random.choice(same or [index]) + 1


def drop(random, lines, index):
    del lines[index]


def drop_a_run(random, lines, index):
    del lines[index : index + random.randint(2, 40)]


def repeat(random, lines, index):
    lines.insert(random.choice([index, _later(random, lines, index)]), lines[index])


def delay(random, lines, index):
    lines.insert(_later(random, lines, index), lines[index])
    del lines[index]


def repeat_altered(random, lines, index):
    lines.insert(index + 1, _substitute(random, lines[index], SIZE, _other_digit(random)))


def alter_size(random, lines, index):
    lines[index] = _substitute(random, lines[index], SIZE, _other_digit(random))


def alter_price(random, lines, index):
    lines[index] = _substitute(random, lines[index], PRICE, _other_digit(random))


def alter_id_or_checksum(random, lines, index):
    step = random.choice([-1, 1])
    lines[index] = _substitute(random, lines[index], ID, lambda text: str(abs(int(text) + step)))


def spoil_value(random, lines, index):
    # Where numbers are not quoted, anything but a number would be bad JSON, not a bad value.
    words = [] if '"qty":' in lines[index].text else ["NaN", "inf", "abc", "", "1.2.3"]
    pattern, value = random.choice([(PRICE, "0"), (SIZE, "-1.5"), (PRICE, "-7")])
    value = random.choice([value] * 5 + words)
    lines[index] = _substitute(random, lines[index], pattern, lambda _: value)


def zero_size(random, lines, index):
    lines[index] = _substitute(random, lines[index], SIZE, lambda _: "0")


def _part_of(random, line):
    opening = min(at for at in map(line.text.find, "{[") if at >= 0)
    return line.text[: random.randint(opening + 1, len(line.text.rstrip()) - 1)]


def cut_line(random, lines, index):
    lines[index] = Line(_part_of(random, lines[index]) + "\n")


def tear_file(random, lines, index):
    lines[index:] = [Line(_part_of(random, lines[index]))]


def stop_early(random, lines, index):
    del lines[index + 1 :]


def start_late(random, lines, index):
    lines[:index] = [line for line in lines[:index] if line.kind == "other"]


class Damage(NamedTuple):
    action: object
    kind: str

    def __str__(self):
        return f"{self.action.__name__.replace('_', ' ')}: {self.kind}"


DAMAGES = [
    Damage(action, kind)
    for kinds, actions in {
        "update update snapshot trade ticker": [drop, repeat, delay, alter_price, cut_line],
        "update snapshot trade": [alter_size, spoil_value],
        "ticker": [spoil_value],
        "update trade": [repeat_altered, zero_size],
        "update": [drop_a_run, alter_id_or_checksum, tear_file, stop_early, start_late],
    }.items()
    for action in actions
    for kind in kinds.split()
]


def inflict(random, files):
    """Does one damage to one of the files, half the time beside a minute's edge, and names it."""
    present = {line.kind for lines in files.values() for line in lines}
    if "update" not in present:
        return None
    damage = random.choice([damage for damage in DAMAGES if damage.kind in present])
    places = [
        (name, index, line.time)
        for name, lines in files.items()
        for index, line in enumerate(lines)
        if line.kind == damage.kind
    ]
    if random.random() < 0.5:
        places.sort(key=lambda place: abs(((place[2] or 0) + MINUTE // 2) % MINUTE - MINUTE // 2))
        places = places[:8]
    name, index, _ = random.choice(places)
    damage.action(random, files[name], index)
    return str(damage), f"{name}:{index + 1}"
