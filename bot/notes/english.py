"""What the stemmer does not know about English."""

_STOP_WORDS = """
a about above after again against all also am an and any are as at be because been before being below
between both but by can could did do does doing done down during each few for from further had has have
having he her here hers herself him himself his how i if in into is it its itself just me might more most
must my myself no nor not of off on once only or other our ours ourselves out over own same shall she should
so some such than that the their theirs them themselves then there these they this those through to too
under until up us very was we were what when where which while who whom whose why will with would you your
yours yourself yourselves
"""

# A question asks "when did we choose", and the note says "we chose".
_IRREGULAR = """
become:became begin:began:begun break:broke:broken bring:brought build:built buy:bought catch:caught
child:children choose:chose:chosen come:came deal:dealt dig:dug draw:drew:drawn drink:drank:drunk
drive:drove:driven eat:ate:eaten fall:fell:fallen feed:fed feel:felt fight:fought find:found fly:flew:flown
foot:feet forbid:forbade:forbidden forget:forgot:forgotten freeze:froze:frozen get:got:gotten
give:gave:given go:goes:went:gone grow:grew:grown hang:hung hear:heard hide:hid:hidden hold:held keep:kept
know:knew:known lead:led learn:learnt leave:left lend:lent lose:lost make:made man:men mean:meant meet:met
mouse:mice pay:paid person:people rebuild:rebuilt rewrite:rewrote:rewritten ride:rode:ridden ring:rang
rise:risen run:ran say:said see:saw:seen seek:sought sell:sold send:sent shake:shook:shaken shoot:shot
show:shown sing:sang:sung sink:sank:sunk sleep:slept speak:spoke:spoken spend:spent stand:stood
steal:stole:stolen stick:stuck strike:struck swim:swam take:took:taken teach:taught tell:told think:thought
throw:threw:thrown tooth:teeth understand:understood wake:woke:woken wear:wore:worn win:won
withdraw:withdrew:withdrawn woman:women write:wrote:written
"""

STOP_WORDS = frozenset(_STOP_WORDS.split())
BASE_FORMS = {
    form: base for base, *forms in (word.split(":") for word in _IRREGULAR.split()) for form in forms
}
