/* CRC32C and record framing. No Python here, so the fuzz target can include it too. */
#ifndef TBFRAME_CHECKSUM_H
#define TBFRAME_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The kernel is little-endian; this machine uses the Python scanner."
#endif

#if defined(__x86_64__) && defined(__GNUC__)
#include <nmmintrin.h>
#include <wmmintrin.h>
#define CPU_CAN_FOLD() (CPU_HAS_CRC() && __builtin_cpu_supports("pclmul"))
#define CRC_TARGET __attribute__((target("sse4.2")))
#define CRC_WORD _mm_crc32_u64
#define CRC_HALF _mm_crc32_u32
#define CRC_BYTE _mm_crc32_u8
#define CPU_HAS_CRC() __builtin_cpu_supports("sse4.2")
#elif defined(__ARM_FEATURE_CRC32)
#include <arm_acle.h>
#define CRC_TARGET
#define CRC_WORD __crc32cd
#define CRC_HALF __crc32cw
#define CRC_BYTE __crc32cb
#define CPU_HAS_CRC() 1
#elif defined(__aarch64__) && defined(__linux__) && defined(__GNUC__) && !defined(__clang__)
#include <arm_acle.h>
#include <sys/auxv.h>
#define CRC_TARGET __attribute__((target("+crc")))
#define CRC_WORD __crc32cd
#define CRC_HALF __crc32cw
#define CRC_BYTE __crc32cb
#define CPU_HAS_CRC() (getauxval(AT_HWCAP) & HWCAP_CRC32)
#endif

enum { HEADER = 12, FRAMING = 16, LANE = 1024 };

static inline uint32_t load32(const uint8_t *p) { uint32_t v; memcpy(&v, p, 4); return v; }
static inline uint64_t load64(const uint8_t *p) { uint64_t v; memcpy(&v, p, 8); return v; }

static uint32_t byte_table[256];
static uint32_t lane_table[4][256]; /* advances a CRC over LANE zero bytes */

static uint32_t crc_by_table(uint32_t crc, const uint8_t *p, size_t n)
{
    while (n--) crc = byte_table[(crc ^ *p++) & 0xFF] ^ crc >> 8;
    return crc;
}

#ifdef CRC_WORD
static inline uint32_t skip_lane(uint64_t crc)
{
    return lane_table[0][crc & 0xFF] ^ lane_table[1][crc >> 8 & 0xFF] ^
           lane_table[2][crc >> 16 & 0xFF] ^ lane_table[3][crc >> 24 & 0xFF];
}

CRC_TARGET static uint32_t crc_by_cpu(uint32_t start, const uint8_t *p, size_t n)
{
    uint64_t crc = start;
    /* The instruction takes three cycles but can start one per cycle: run three lanes. */
    for (; n >= 3 * LANE; p += 3 * LANE, n -= 3 * LANE) {
        uint64_t second = 0, third = 0;
        for (size_t i = 0; i < LANE; i += 8) {
            crc = CRC_WORD(crc, load64(p + i));
            second = CRC_WORD(second, load64(p + LANE + i));
            third = CRC_WORD(third, load64(p + 2 * LANE + i));
        }
        crc = skip_lane(skip_lane(crc) ^ second) ^ third;
    }
    for (; n >= 8; p += 8, n -= 8) crc = CRC_WORD(crc, load64(p));
    if (n >= 4) crc = CRC_HALF((uint32_t)crc, load32(p)), p += 4, n -= 4;
    while (n--) crc = CRC_BYTE((uint32_t)crc, *p++);
    return (uint32_t)crc;
}
#endif

#ifdef CPU_CAN_FOLD
static __m128i fold_factors; /* carry each half of 16 bytes 64 bytes on, modulo the polynomial */

/* Fold the input onto its last 64 bytes by carry-less multiplication, which keeps its CRC. */
__attribute__((target("sse4.2,pclmul")))
static uint32_t crc_by_folding(uint32_t crc, const uint8_t *p, size_t n)
{
    if (n < LANE) return crc_by_cpu(crc, p, n);
    __m128i sums[4], factors = fold_factors;
    memcpy(sums, p, 64);
    sums[0] ^= _mm_cvtsi32_si128((int)crc);
    for (p += 64, n -= 64; n >= 64; p += 64, n -= 64)
        for (int i = 0; i < 4; i++)
            sums[i] = _mm_clmulepi64_si128(sums[i], factors, 0x00) ^
                      _mm_clmulepi64_si128(sums[i], factors, 0x11) ^
                      _mm_loadu_si128((const __m128i *)(p + 16 * i));
    return crc_by_cpu(crc_by_cpu(0, (const uint8_t *)sums, 64), p, n);
}
#endif

static uint32_t (*crc_update)(uint32_t, const uint8_t *, size_t) = crc_by_table;

static uint32_t short_length_checksums[256];

static inline uint32_t masked_crc(const uint8_t *p, size_t n)
{
    uint32_t crc = ~crc_update(~0u, p, n);
    return (crc >> 15 | crc << 17) + 0xA282EAD8u;
}

static void checksum_init(void)
{
    static const uint8_t zeros[LANE] = {0};
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78u : 0);
        byte_table[byte] = crc;
    }
    for (int place = 0; place < 4; place++)
        for (uint32_t byte = 1; byte < 256; byte++) {
            uint32_t *table = lane_table[place], rest = byte & (byte - 1);
            table[byte] = rest ? table[rest] ^ table[byte ^ rest]
                               : crc_by_table(byte << 8 * place, zeros, LANE);
        }
#ifdef CRC_WORD
    if (CPU_HAS_CRC()) crc_update = crc_by_cpu;
#endif
#ifdef CPU_CAN_FOLD
    /* x^543 and x^479: 512 bits, and 64 for the earlier half, less 33 that multiplying adds. */
    fold_factors = _mm_set_epi64x(crc_by_table(1, zeros, 56), crc_by_table(1, zeros, 64));
    /* The first Zen can start a CRC instruction only every third cycle, so lanes gain nothing. */
    if (CPU_CAN_FOLD() && __builtin_cpu_is("znver1")) crc_update = crc_by_folding;
#endif
    for (uint64_t length = 0; length < 256; length++)
        short_length_checksums[length] = masked_crc((const uint8_t *)&length, 8);
}

/* Whether the n bytes at p are followed by their masked checksum. */
static inline int checksum_holds(const uint8_t *p, size_t n) { return masked_crc(p, n) == load32(p + n); }

/* Store the size, framing included, of each leading whole record; return how many there are. */
static size_t frame_records(const uint8_t *p, size_t left, int check, int64_t *sizes, size_t room,
                            size_t *consumed)
{
    size_t count = 0, total = left;
    while (count < room && left >= FRAMING) {
        uint64_t length = load64(p);
        if (length > left - FRAMING) break;
        if (load32(p + 8) != (length < 256 ? short_length_checksums[length] : masked_crc(p, 8))) break;
        if (check && !checksum_holds(p + HEADER, length)) break;
        sizes[count++] = (int64_t)(length + FRAMING);
        p += length + FRAMING;
        left -= length + FRAMING;
    }
    *consumed = total - left;
    return count;
}

/* The position of the first valid header that declares under 4 GiB, or -1. */
static ptrdiff_t find_header(const uint8_t *p, size_t size)
{
    for (size_t at = 0; at + HEADER <= size; at++)
        if (!load32(p + at + 4) && load32(p + at + 8) && checksum_holds(p + at, 8))
            return (ptrdiff_t)at;
    return -1;
}

#endif
