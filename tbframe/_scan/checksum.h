/* CRC32C and record framing. No Python here, so the fuzz target can include it too. */
#ifndef TBFRAME_CHECKSUM_H
#define TBFRAME_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The kernel is little-endian; this machine uses the Python scanner."
#endif

#if defined(__GNUC__) || defined(__clang__)
#define NEEDS_CPU(features) __attribute__((target(features)))
#define NOT_INLINED __attribute__((noinline)) /* So that a hot loop has the registers to itself. */
#else /* MSVC compiles any intrinsic anywhere. */
#define NEEDS_CPU(features)
#define NOT_INLINED __declspec(noinline)
#endif

#if defined(_M_ARM64) || defined(_M_ARM64EC) || defined(__aarch64__)
#if defined(__clang__) /* Before version 16 its header hides these unless every CPU has them. */
#define CRC_TARGET NEEDS_CPU("crc")
#define CRC_WORD(crc, word) __builtin_arm_crc32cd((uint32_t)(crc), word)
#define CRC_HALF __builtin_arm_crc32cw
#define CRC_BYTE __builtin_arm_crc32cb
#else
#ifdef _MSC_VER
#include <intrin.h>
#else
#include <arm_acle.h>
#endif
#define CRC_TARGET NEEDS_CPU("+crc")
#define CRC_WORD(crc, word) __crc32cd((uint32_t)(crc), word)
#define CRC_HALF __crc32cw
#define CRC_BYTE __crc32cb
#endif
#if defined(__ARM_FEATURE_CRC32) || defined(__APPLE__) || defined(_WIN32)
#define CPU_HAS_CRC() 1
#elif defined(__linux__)
#include <sys/auxv.h>
#define CPU_HAS_CRC() (getauxval(AT_HWCAP) >> 7 & 1)
#else
#define CPU_HAS_CRC() 0
#endif

#elif defined(_M_X64) || defined(__x86_64__) || defined(_M_IX86) || defined(__i386__)
#include <nmmintrin.h>
#include <wmmintrin.h>
#ifdef _MSC_VER
#include <intrin.h>
#else
#include <cpuid.h>
#endif
enum { EAX, EBX, ECX, EDX };

/* Not __builtin_cpu_supports: MSVC lacks it, and on macOS it needs a symbol that may not link. */
static uint32_t cpu_register(int leaf, int which)
{
#ifdef _MSC_VER
    int found[4];
    __cpuid(found, leaf);
#else
    unsigned found[4];
    __cpuid(leaf, found[EAX], found[EBX], found[ECX], found[EDX]);
#endif
    return (uint32_t)found[which];
}

#define CPU_HAS_CRC() (cpu_register(1, ECX) >> 20 & 1)
#if defined(__clang__) && __clang_major__ >= 15 /* A feature of its own, which may be turned off. */
#define SSE42 "sse4.2,crc32"
#else
#define SSE42 "sse4.2"
#endif
#define CRC_TARGET NEEDS_CPU(SSE42)
#define CRC_HALF _mm_crc32_u32
#define CRC_BYTE _mm_crc32_u8
#if defined(_M_X64) || defined(__x86_64__)
#define CRC_WORD _mm_crc32_u64
#define CPU_CAN_FOLD() (CPU_HAS_CRC() && cpu_register(1, ECX) >> 1 & 1)
#else
#define CRC_WORD(crc, word) \
    CRC_HALF(CRC_HALF((uint32_t)(crc), (uint32_t)(word)), (uint32_t)((word) >> 32))
#endif
#endif

enum { HEADER = 12, FRAMING = 16, LANE = 8192, SHORT_LANE = 256 };

static inline uint32_t load32(const uint8_t *p) { uint32_t v; memcpy(&v, p, 4); return v; }
static inline uint64_t load64(const uint8_t *p) { uint64_t v; memcpy(&v, p, 8); return v; }

/* A table advances a CRC over some number of zero bytes, with a row for each of its own bytes. */
typedef uint32_t Table[4][256];

static Table past_4, past_8, past_12, past_16, past_short_lane, past_lane;

static inline uint32_t advance_crc(Table table, uint64_t crc)
{
    return table[0][crc & 0xFF] ^ table[1][crc >> 8 & 0xFF] ^ table[2][crc >> 16 & 0xFF] ^
           table[3][crc >> 24 & 0xFF];
}

static uint32_t advance_by_bits(uint32_t crc, size_t bytes)
{
    for (size_t bit = 0; bit < 8 * bytes; bit++) crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78u : 0);
    return crc;
}

static void fill_table(Table table, size_t bytes)
{
    for (int place = 0; place < 4; place++)
        for (uint32_t byte = 1; byte < 256; byte++) {
            uint32_t *row = table[place], rest = byte & (byte - 1);
            row[byte] = rest ? row[rest] ^ row[byte ^ rest] : advance_by_bits(byte << 8 * place, bytes);
        }
}

/* For a CPU with no CRC instruction. */
static uint32_t crc_by_table(uint32_t crc, const uint8_t *p, size_t n)
{
    for (; n >= 16; p += 16, n -= 16)
        crc = advance_crc(past_4, load32(p + 12)) ^ advance_crc(past_8, load32(p + 8)) ^
              advance_crc(past_12, load32(p + 4)) ^ advance_crc(past_16, crc ^ load32(p));
    for (; n >= 4; p += 4, n -= 4) crc = advance_crc(past_4, crc ^ load32(p));
    while (n--) crc = past_4[3][(crc ^ *p++) & 0xFF] ^ crc >> 8;
    return crc;
}

#ifdef CRC_WORD
/* The instruction takes three cycles but can start one per cycle: run three lanes side by side. */
CRC_TARGET static inline uint32_t crc_of_lanes(uint64_t crc, const uint8_t *p, size_t lane, Table past)
{
    uint64_t second = 0, third = 0;
#define STEP(at) \
    (crc = CRC_WORD(crc, load64(p + at)), second = CRC_WORD(second, load64(p + lane + at)), \
     third = CRC_WORD(third, load64(p + 2 * lane + at)))
    for (const uint8_t *end = p + lane; p < end; p += 32) STEP(0), STEP(8), STEP(16), STEP(24);
#undef STEP
    return advance_crc(past, advance_crc(past, crc) ^ second) ^ (uint32_t)third;
}

CRC_TARGET static inline uint32_t crc_of_one_lane(uint64_t crc, const uint8_t *p, size_t n)
{
    for (; n >= 16; p += 16, n -= 16) crc = CRC_WORD(CRC_WORD(crc, load64(p)), load64(p + 8));
    if (n & 8) crc = CRC_WORD(crc, load64(p)), p += 8;
    if (n & 4) crc = CRC_HALF((uint32_t)crc, load32(p)), p += 4;
    for (n &= 3; n; n--) crc = CRC_BYTE((uint32_t)crc, *p++);
    return (uint32_t)crc;
}

CRC_TARGET NOT_INLINED static uint32_t crc_of_three_lanes(uint64_t crc, const uint8_t *p, size_t n)
{
    for (; (uintptr_t)p % 8; n--) crc = CRC_BYTE((uint32_t)crc, *p++); /* Aligned loads are faster. */
    for (; n >= 3 * LANE; p += 3 * LANE, n -= 3 * LANE) crc = crc_of_lanes(crc, p, LANE, past_lane);
    for (; n >= 3 * SHORT_LANE; p += 3 * SHORT_LANE, n -= 3 * SHORT_LANE)
        crc = crc_of_lanes(crc, p, SHORT_LANE, past_short_lane);
    return crc_of_one_lane(crc, p, n);
}

CRC_TARGET static uint32_t crc_by_cpu(uint32_t crc, const uint8_t *p, size_t n)
{
    return n < 3 * SHORT_LANE ? crc_of_one_lane(crc, p, n) : crc_of_three_lanes(crc, p, n);
}
#endif

#ifdef CPU_CAN_FOLD
static __m128i fold_factors; /* carry each half of 16 bytes 64 bytes on, modulo the polynomial */

/* Fold the input onto its last 64 bytes by carry-less multiplication, which keeps its CRC. */
NEEDS_CPU(SSE42 ",pclmul")
static uint32_t crc_by_folding(uint32_t crc, const uint8_t *p, size_t n)
{
    if (n < 1024) return crc_by_cpu(crc, p, n);
    __m128i sums[4], factors = fold_factors;
    memcpy(sums, p, 64);
    sums[0] = _mm_xor_si128(sums[0], _mm_cvtsi32_si128((int)crc));
    for (p += 64, n -= 64; n >= 64; p += 64, n -= 64)
        for (int i = 0; i < 4; i++) {
            __m128i carried = _mm_xor_si128(_mm_clmulepi64_si128(sums[i], factors, 0x00),
                                            _mm_clmulepi64_si128(sums[i], factors, 0x11));
            sums[i] = _mm_xor_si128(carried, _mm_loadu_si128((const __m128i *)(p + 16 * i)));
        }
    return crc_by_cpu(crc_by_cpu(0, (const uint8_t *)sums, 64), p, n);
}

/* AMD's family 0x17 below model 0x30 starts a CRC instruction only every third cycle. */
static int is_first_zen(void)
{
    uint32_t signature = cpu_register(1, EAX);
    return cpu_register(0, EBX) == load32((const uint8_t *)"Auth") &&
           (signature & 0x0FF00F00) == 0x00800F00 && (signature >> 16 & 0xF) < 3;
}
#endif

static uint32_t (*crc_update)(uint32_t, const uint8_t *, size_t) = crc_by_table;

static uint32_t short_length_checksums[256];

static inline uint32_t masked(uint32_t crc) { return (crc >> 15 | crc << 17) + 0xA282EAD8u; }
static inline uint32_t masked_crc(const uint8_t *p, size_t n) { return masked(~crc_update(~0u, p, n)); }

static void checksum_init(void)
{
    fill_table(past_4, 4), fill_table(past_8, 8), fill_table(past_12, 12), fill_table(past_16, 16);
    fill_table(past_short_lane, SHORT_LANE), fill_table(past_lane, LANE);
#ifdef CRC_WORD
    if (CPU_HAS_CRC()) crc_update = crc_by_cpu;
#endif
#ifdef CPU_CAN_FOLD
    /* x^543 and x^479: 512 bits, and 64 for the earlier half, less 33 that multiplying adds. */
    fold_factors = _mm_set_epi64x(advance_by_bits(1, 56), advance_by_bits(1, 64));
    if (CPU_CAN_FOLD() && is_first_zen()) crc_update = crc_by_folding;
#endif
    for (uint64_t length = 0; length < 256; length++)
        short_length_checksums[length] = masked_crc((const uint8_t *)&length, 8);
}

/* Whether the n bytes at p are followed by their masked checksum. */
static inline int checksum_holds(const uint8_t *p, size_t n) { return masked_crc(p, n) == load32(p + n); }

/* Whether the checksum of a record's header holds, and with `check` that of its payload too. */
static inline int is_whole(const uint8_t *p, uint64_t length, int check)
{
    return load32(p + 8) == (length < 256 ? short_length_checksums[length] : masked_crc(p, 8)) &&
           (!check || checksum_holds(p + HEADER, length));
}

/* Store the size, framing included, of each leading whole record; return how many there are. */
static size_t frame_records(const uint8_t *p, size_t left, int check, int64_t *sizes, size_t room,
                            size_t *consumed)
{
    size_t count = 0, total = left;
    while (count < room && left >= FRAMING) {
        uint64_t length = load64(p);
        if (length > left - FRAMING || !is_whole(p, length, check)) break;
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
