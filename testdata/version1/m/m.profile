# Written by rankex import. Inherit this profile, override the function of each
# input, and rank with the function of an output:
#   score: tensor<float>(d0[1],d1[1])
rank-profile m {
    inputs {
        query(ids) tensor(d0[1],d1[6])
        query(mask) tensor(d0[1],d1[6])
    }
    constants {
        words tensor<float>(d0[20],d1[8]): file:constants/words.tbf
        places tensor<float>(d1[6],d2[8]): file:constants/places.tbf
        wq tensor<float>(d2[8],d3[8]): file:constants/wq.tbf
        wk tensor<float>(d2[8],d3[8]): file:constants/wk.tbf
        wv tensor<float>(d2[8],d3[8]): file:constants/wv.tbf
        wo tensor<float>(d2[8],d3[8]): file:constants/wo.tbf
        up tensor<float>(d3[8],d4[16]): file:constants/up.tbf
        down tensor<float>(d4[16],d5[8]): file:constants/down.tbf
    }

    function ids() {
        expression: query(ids)
    }
    function mask() {
        expression: query(mask)
    }

    function ids_1() {
        expression: ids{d0:0}
    }
    function e() {
        expression: cell_cast(ids_1 < 0, float)
    }
    function e_1() {
        expression: ids_1 + tensor(d1[6])(if(e{d1:(d1)}, 20, 0))
    }
    function placed() {
        expression: tensor<float>(d1[6],d2[8])(constant(words){d0:(e_1{d1:(d1)}), d1:(d2)}) + constant(places)
    }
    function x() {
        expression: reduce(placed, avg, d2)
    }
    function x_1() {
        expression: placed - x
    }
    function gain() {
        expression: tensor<float>(d2[8]):[-0.48458976, -0.1480419, 0.25074145, -0.32378033, -0.11965621, -0.2818199, -0.06673038, -0.5852713]
    }
    function shift() {
        expression: tensor<float>(d2[8]):[-0.21899404, -0.10344646, -0.16686301, 0.028344978, -0.1465511, 0.3766057, -0.16159797, -0.0683248]
    }
    function x_2() {
        expression: (placed - x) * (gain / sqrt(reduce(x_1 * x_1, avg, d2) + 9.999999747378752e-06)) + shift
    }
    function q() {
        expression: reduce(x_2 * constant(wq), sum, d2)
    }
    function k() {
        expression: reduce(x_2 * constant(wk), sum, d2)
    }
    function q4() {
        expression: tensor<float>(d1[6],d2[2],d3[4])(q{d1:(d1), d3:(d2 * 4 + d3)})
    }
    function masked() {
        expression: rename((1 - cell_cast(mask{d0:0}, float)) * -3.4028234663852886e+38, d1, d4)
    }
    function masked_1() {
        expression: reduce(q4 * rename(tensor<float>(d1[6],d2[2],d3[4])(k{d1:(d1), d3:(d2 * 4 + d3)}), d1, d4), sum, d3) * 0.5 + masked
    }
    function p() {
        expression: exp(masked_1 - reduce(masked_1, max, d4))
    }
    function v() {
        expression: reduce(x_2 * constant(wv), sum, d2)
    }
    function p_1() {
        expression: p / reduce(p, sum, d4)
    }
    function c() {
        expression: reduce(p_1 * rename(tensor<float>(d1[6],d2[2],d3[4])(v{d1:(d1), d3:(d2 * 4 + d3)}), d1, d4), sum, d4)
    }
    function joined() {
        expression: tensor<float>(d1[6],d2[8])(c{d1:(d1), d2:(floor(d2 / 4)), d3:(d2 % 4)})
    }
    function r() {
        expression: reduce(joined * constant(wo), sum, d2) + rename(x_2, d2, d3)
    }
    function y() {
        expression: reduce(r, avg, d3)
    }
    function y_1() {
        expression: r - y
    }
    function gain_1() {
        expression: tensor<float>(d2[8]):[-0.48458976, -0.1480419, 0.25074145, -0.32378033, -0.11965621, -0.2818199, -0.06673038, -0.5852713]
    }
    function shift_1() {
        expression: tensor<float>(d3[8]):[-0.21899404, -0.10344646, -0.16686301, 0.028344978, -0.1465511, 0.3766057, -0.16159797, -0.0683248]
    }
    function y_2() {
        expression: (r - y) * rename(gain_1 / sqrt(reduce(y_1 * y_1, avg, d3) + 9.999999747378752e-06), d2, d3) + shift_1
    }
    function h() {
        expression: reduce(y_2 * constant(up), sum, d3)
    }
    function gelu() {
        expression: h * (erf(h / 1.4142135381698608) + 1) * 0.5
    }
    function first() {
        expression: (reduce(gelu * constant(down), sum, d4) + rename(y_2, d3, d5)){d1:0}
    }
    function head() {
        expression: tensor<float>(d5[8]):[0.13418655, -0.5535066, 0.29266623, -0.8708637, -0.08949924, -0.3151569, -0.2646381, -0.54172885]
    }
    function score_1() {
        expression: reduce(first * head, sum, d5)
    }
    function score() {
        expression: tensor<float>(d0[1],d1[1])(score_1)
    }
    function e_2() {
        expression: reduce(cell_cast(e_1 >= -9007199254740991, float) && cell_cast(e_1 <= 9007199254740991, float), min, d1)
    }
    function e_3() {
        expression: reduce(cell_cast(e_1 >= 0, float) && cell_cast(e_1 < 20, float), min, d1)
    }
    function check() {
        expression: e_2
    }
    function check_1() {
        expression: e_3
    }
}
