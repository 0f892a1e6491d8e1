/* Continues an agent that was stopped, which would otherwise hold its workers' queues for ever. */
#ifndef RUNNER_AGENT_WAKER_H
#define RUNNER_AGENT_WAKER_H

/* Puts off the next SIGCONT until uetdiag would have given this agent up. */
void waker_postpone(void);

#endif
