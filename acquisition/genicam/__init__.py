"""GenICam cameras through harvesters, which is only ever loaded in a process of its own.

The caller's side is `source`, `discovery`, `process` and `unpack`. The camera process runs `worker`, `camera`,
`features` and `frame_ids`. Between them pass `messages`, and pixels in a `pool` of shared memory.
"""
