// Two unit squares side by side: one of triangles, and one of quadrangles. The meshes here come from
//   gmsh -2 plate.geo -format msh22 -o plate-2.2.msh
// and the same with msh41, with -bin, with -part 3, and with -save_parametric.
Point(1) = {0, 0, 0, 0.6}; Point(2) = {1, 0, 0, 0.6}; Point(3) = {2, 0, 0, 0.6};
Point(4) = {2, 1, 0, 0.6}; Point(5) = {1, 1, 0, 0.6}; Point(6) = {0, 1, 0, 0.6};
Line(1) = {1, 2}; Line(2) = {2, 3}; Line(3) = {3, 4}; Line(4) = {4, 5}; Line(5) = {5, 6}; Line(6) = {6, 1}; Line(7) = {2, 5};
Curve Loop(1) = {1, 7, 5, 6}; Plane Surface(1) = {1};
Curve Loop(2) = {2, 3, 4, -7}; Plane Surface(2) = {2};
Transfinite Surface{2}; Recombine Surface{2};
Physical Curve("the inlet", 1) = {6};
Physical Curve("walls", 2) = {1, 2, 4, 5};
Physical Surface("steel", 1) = {1};
Physical Surface("plate", 7) = {1, 2};
Physical Surface(9) = {2};
