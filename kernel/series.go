package kernel

// Each polynomial here agrees with the function in its comment at the Chebyshev
// nodes of the interval, one node for each coefficient.

// expSeries is (exp(z) − 1 − z)/z² for |z| ≤ log(2)/2.
func expSeries[T Float](z T) T {
	if single[T]() {
		p := T(0.00139262679)
		p = mad(p, z, 0.00836324692)
		p = mad(p, z, 0.0416665524)
		p = mad(p, z, 0.166665763)
		return mad(p, z, 0.5)
	}
	p := T(2.091477283224809e-09)
	p = mad(p, z, 2.510533724466521e-08)
	p = mad(p, z, 2.755727343657049e-07)
	p = mad(p, z, 2.755725511097889e-06)
	p = mad(p, z, 2.480158732571076e-05)
	p = mad(p, z, 0.00019841269875048905)
	p = mad(p, z, 0.0013888888888883703)
	p = mad(p, z, 0.00833333333332607)
	p = mad(p, z, 0.04166666666666667)
	p = mad(p, z, 0.1666666666666667)
	return mad(p, z, 0.5)
}

// logSeries is (2·atanh(s) − 2s)/s³ for z = s² ≤ 0.0295.
func logSeries[T Float](z T) T {
	if single[T]() {
		p := T(0.295809865)
		p = mad(p, z, 0.399887592)
		return mad(p, z, 0.666666865)
	}
	p := T(0.14617807153462828)
	p = mad(p, z, 0.15331611722050653)
	p = mad(p, z, 0.18182892432537032)
	p = mad(p, z, 0.22222211089379493)
	p = mad(p, z, 0.28571428626253836)
	p = mad(p, z, 0.3999999999989889)
	return mad(p, z, 0.666666666666667)
}

// wideLogSeries is (2·atanh(s) − 2s − 2s³/3)/s⁵ for z = s² ≤ 0.0295.
func wideLogSeries(z float64) float64 {
	p := float64(0.1172432706088951)
	p = mad(p, z, 0.11706126464558674)
	p = mad(p, z, 0.13334808798812547)
	p = mad(p, z, 0.15384594887007175)
	p = mad(p, z, 0.18181818336099848)
	p = mad(p, z, 0.22222222221652765)
	p = mad(p, z, 0.2857142857142937)
	return mad(p, z, 0.4)
}

// tanhSeries is (tanh(x) − x)/x³ for z = x² ≤ 0.64.
func tanhSeries[T Float](z T) T {
	if single[T]() {
		p := T(0.00176287722)
		p = mad(p, z, -0.00773446308)
		p = mad(p, z, 0.021521356)
		p = mad(p, z, -0.0539179929)
		p = mad(p, z, 0.133330628)
		return mad(p, z, -0.333333313)
	}
	p := T(4.967418898599018e-07)
	p = mad(p, z, -3.4510651521677257e-06)
	p = mad(p, z, 1.2965969286735397e-05)
	p = mad(p, z, -3.723351759985187e-05)
	p = mad(p, z, 9.590580074660524e-05)
	p = mad(p, z, -0.00023877177686581206)
	p = mad(p, z, 0.0005899371544849759)
	p = mad(p, z, -0.001455818349336692)
	p = mad(p, z, 0.0035921260909037335)
	p = mad(p, z, -0.008863235376274077)
	p = mad(p, z, 0.021869488528862377)
	p = mad(p, z, -0.05396825396807276)
	p = mad(p, z, 0.13333333333333156)
	return mad(p, z, -0.3333333333333333)
}

// sinSeries is (sin(x) − x)/x³ for z = x² ≤ (π/4)².
func sinSeries[T Float](z T) T {
	if single[T]() {
		p := T(2.72498505e-06)
		p = mad(p, z, -0.000198400856)
		p = mad(p, z, 0.00833333191)
		return mad(p, z, -0.166666672)
	}
	p := T(-7.586682497157688e-13)
	p = mad(p, z, 1.6058531370931902e-10)
	p = mad(p, z, -2.505210623088241e-08)
	p = mad(p, z, 2.755731921933466e-06)
	p = mad(p, z, -0.0001984126984126506)
	p = mad(p, z, 0.008333333333333331)
	return mad(p, z, -0.16666666666666666)
}

// cosSeries is (cos(x) − 1 + x²/2)/x⁴ for z = x² ≤ (π/4)².
func cosSeries[T Float](z T) T {
	if single[T]() {
		p := T(2.45478805e-05)
		p = mad(p, z, -0.00138883025)
		return mad(p, z, 0.0416666642)
	}
	p := T(-1.1382611119025487e-11)
	p = mad(p, z, 2.0876145972635077e-09)
	p = mad(p, z, -2.755731727031051e-07)
	p = mad(p, z, 2.480158729876295e-05)
	p = mad(p, z, -0.0013888888888887395)
	return mad(p, z, 0.041666666666666664)
}

// atanSeries is (atan(x) − x)/x³ for z = x² ≤ ¼.
func atanSeries[T Float](z T) T {
	if single[T]() {
		p := T(0.0422568582)
		p = mad(p, z, -0.0823550597)
		p = mad(p, z, 0.110068806)
		p = mad(p, z, -0.142798007)
		p = mad(p, z, 0.199998751)
		return mad(p, z, -0.333333343)
	}
	p := T(-0.009215792047037354)
	p = mad(p, z, 0.025006503566407295)
	p = mad(p, z, -0.03806653672051701)
	p = mad(p, z, 0.04628024868567895)
	p = mad(p, z, -0.052400995079941365)
	p = mad(p, z, 0.058795784295823265)
	p = mad(p, z, -0.06666435677235936)
	p = mad(p, z, 0.07692294712540283)
	p = mad(p, z, -0.09090908620322523)
	p = mad(p, z, 0.11111111100917376)
	p = mad(p, z, -0.14285714285599188)
	p = mad(p, z, 0.19999999999999488)
	return mad(p, z, -0.3333333333333333)
}

// asinSeries is (asin(x) − x)/x³ for z = x² ≤ ¼.
func asinSeries[T Float](z T) T {
	if single[T]() {
		p := T(0.0336908475)
		p = mad(p, z, 0.0171492379)
		p = mad(p, z, 0.0311006624)
		p = mad(p, z, 0.0445994027)
		p = mad(p, z, 0.0750009418)
		return mad(p, z, 0.166666657)
	}
	p := T(0.028757851367602328)
	p = mad(p, z, -0.014851887071528912)
	p = mad(p, z, 0.01740087944288715)
	p = mad(p, z, 0.005457506718563782)
	p = mad(p, z, 0.0103228143502052)
	p = mad(p, z, 0.011479177415181617)
	p = mad(p, z, 0.013971212973553311)
	p = mad(p, z, 0.017352392720869945)
	p = mad(p, z, 0.02237217294214989)
	p = mad(p, z, 0.030381944138531247)
	p = mad(p, z, 0.04464285714635543)
	p = mad(p, z, 0.07499999999998433)
	return mad(p, z, 0.16666666666666669)
}
