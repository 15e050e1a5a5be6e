// A thread takes a particle, which is aligned so that it moves 16 bytes at a time.
struct Vec3 {
	double x, y, z;
};

struct alignas(16) Particle {
	Vec3 at, velocity;
};

struct Params {
	long long count;
	Particle *particles;
	double dt;
	Vec3 b;
};

extern "C" __global__ void __launch_bounds__(256) entry(const Params p) {
	const int i = blockIdx.x * 256 + threadIdx.x;
	if (i >= (int)p.count) return;
	const Particle old = p.particles[i];
	const Vec3 u = old.velocity, b = p.b;
	const Vec3 v = {u.x + p.dt * (u.y * b.z - u.z * b.y), u.y + p.dt * (u.z * b.x - u.x * b.z), u.z + p.dt * (u.x * b.y - u.y * b.x)};
	p.particles[i] = {{old.at.x + p.dt * v.x, old.at.y + p.dt * v.y, old.at.z + p.dt * v.z}, v};
}
