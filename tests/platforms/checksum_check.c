/* Checks the CRC against its definition, and that the CPU computes it. .ci/platforms runs it. */
#include <stdio.h>

#include "../../tbframe/_scan/checksum.h"

int main(void)
{
    static uint8_t data[7 * LANE];
    uint32_t state = 1, expected = ~0u;
    for (size_t at = 0; at < sizeof data; at++) data[at] = (state = state * 1664525 + 1013904223) >> 24;
    checksum_init();
    if (crc_update == crc_by_table) return puts("the CPU's CRC instruction is not used"), 1;
    if (~crc_update(~0u, (const uint8_t *)"123456789", 9) != 0xE3069283) return puts("not CRC32C"), 1;
    for (size_t size = 0; size < sizeof data - 1; size++) { /* From an odd address. */
        if ((size < 2000 || (size + 8) % SHORT_LANE < 17) &&
            (crc_update(~0u, data + 1, size) != expected || crc_by_table(~0u, data + 1, size) != expected))
            return printf("wrong for %lu bytes\n", (unsigned long)size), 1;
        expected ^= data[1 + size];
        for (int bit = 0; bit < 8; bit++) expected = expected >> 1 ^ (expected & 1 ? 0x82F63B78u : 0);
    }
    return puts("the checksum is right, and computed by the CPU"), 0;
}
