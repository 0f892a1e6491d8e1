/* What Ultra Ethernet puts on the wire. */
#ifndef CORE_UET_H
#define CORE_UET_H

#define UET_IP_PROTOCOL 253 /* what uprot's library sends; the specification's is UDP */
#define UET_UDP_PORT 4793
#define UET_ACK_DSCP 46 /* that library's; its data has DSCP 0 */

/* Around a payload: IP, entropy, delivery and semantic headers, and the CRC. Encryption adds more.
 */
#define UET_IPV4_OVERHEAD_BYTES 84U
#define UET_IPV6_OVERHEAD_BYTES 104U
#define UET_LEAST_PAYLOAD_BYTES 1024U

#endif
