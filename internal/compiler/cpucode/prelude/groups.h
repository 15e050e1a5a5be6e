
// The strides of local memory are constants, so only one way of moving it is left.
#define LOCAL(T) \
	INLINE v##T load_local_##T(const char *p, u64 stride, vbool m, int full) { \
		IF_CLOSE(T, return pick_##T(p, k, m)) \
		return stride == sizeof(T) || LEVEL > 0 ? load_##T(p, stride, m, full) : ({ v##T r = {0}; EACH(l) if (bits(m) >> l & 1) LANE(T, r, l) = AT(T, p + l * stride); r; }); \
	}
LOCAL(u32) LOCAL(u64)
