"""From a signal to mail.

A connector hands each signal to its bot's `inbox`. One transaction then drops a repeat, decides whether the
signal is answered (`triage`), and adds it to its thread's task (`conversations`). A press or a typed reply
goes to the question that it `answers`. `chat_commands` are answered on the spot. After a gap, `catch_up`
sends what was missed down the same path.
"""
