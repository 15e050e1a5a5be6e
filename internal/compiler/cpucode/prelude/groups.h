
// The strides of local memory are constants, so only one way of moving it is left. It is an array
// of the C, so nothing beyond it may be read.
#define LOCAL(T, some) \
	INLINE v##T load_local_##T(const char *p, u64 stride, vbool m, int full) { \
		IF_CLOSE(T, return pick_##T(p, k, m)) \
		if (stride == sizeof(T)) return (LEVEL == 2 ? full : WHOLE) ? whole_##T(p) : load_##some(p, m); \
		return LEVEL > 0 ? load_apart_##T(p, stride, m) : ({ v##T r = {0}; EACH(l) if (bits(m) >> l & 1) LANE(T, r, l) = AT(T, p + l * stride); r; }); \
	}
LOCAL(u32, some) LOCAL(u64, some64)
