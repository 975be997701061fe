"""What the search knows of English beyond its stemmer."""

import re

_FILLERS = """
a about after again all also am an and any anything are as at be because been before being between both but by can
could d did didn do does doesn doing don done during each for from had has have having he her here hers herself him
himself his how i if in into is isn it its itself just kind kinds likely ll m many me might much my of on or our ours
please re s shall she should so some something such t tell than that the their theirs them then there these they this
those through to type types us ve very was wasn we were what when where which while who whom whose why will with would
you your yours
"""
STOP_WORDS = frozenset(_FILLERS.split())

_IRREGULAR = """
become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
child children, choose chose chosen, come came, draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten,
fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown, foot feet, forget forgot forgotten,
freeze froze frozen, get got gotten, give gave given, go went gone goes, grow grew grown, hang hung, hear heard,
hide hid hidden, hold held, index indices, keep kept, know knew known, lead led, learn learnt, leave left, lose lost,
make made, man men, mean meant, meet met, mouse mice, pay paid, rebuild rebuilt, rewrite rewrote rewritten,
ride rode ridden, run ran, say said, see saw seen, sell sold, send sent, shoot shot, show shown, sing sang sung,
sit sat, sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen, stick stuck, swim swam,
take took taken, teach taught, tell told, think thought, throw threw thrown, understand understood, wake woke,
wear wore worn, win won, woman women, write wrote written
"""
BASE_FORMS = {form: forms[0] for forms in map(str.split, _IRREGULAR.split(",")) for form in forms[1:]}

ASKS_WHEN = re.compile(r"\b(when|how long|(what|which) (year|month|day|date|time))\b")
TELLS_WHEN = re.compile(r" (tomorrow|tonight|ago|last|next|recent|sinc|week|weekend|month|year|\w+day|20\d\d) ")
"""Matches a word that tells a time. It is applied to stemmed terms, hence `sinc`."""
