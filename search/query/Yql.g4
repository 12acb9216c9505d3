// The part of YQL that Vespa runs. A condition may also stand alone.
//
// Operators such as weakAnd are ordinary calls here; search/tree/ knows their arguments.
grammar Yql;

root : statement EOF ;

statement : (SELECT projection from? where? | condition) order? limit? offset? timeout? GROUPING? ';'? ;
projection : '*' | name (',' name)* ;
from : FROM (SOURCES '*' | SOURCES name (',' name)* | name) ;
where : WHERE condition ;
order : ORDER_BY key (',' key)* ;
key : operand (ASC | DESC)? ;
limit : LIMIT operand ;
offset : OFFSET operand ;
timeout : TIMEOUT operand ;

condition : conjunction (OR conjunction)* ;
conjunction : comparison (AND comparison)* ;
comparison : operand ((COMPARISON | CONTAINS | MATCHES) operand | IN arguments)? ;

// A map with something after it annotates that.
operand : (map | list) target? | target ;
target : negation | negative | parentheses | reference | parameter | NUMBER | STRING | TRUE | FALSE ;
negation : '!' (parentheses | reference | STRING | TRUE | FALSE | parameter) ;
negative : '-' (reference | parameter | NUMBER) ;
parentheses : '(' condition ')' ;
reference : name (arguments | '[' NUMBER ']')? ;
arguments : '(' (condition (',' condition)*)? ')' ;
parameter : '@' (name | LIMIT | OFFSET | TIMEOUT | FROM | ASC | DESC) ;

map : '{' (entry (',' entry)*)? '}' ;
entry : (name | STRING | NUMBER) ':' constant ;
list : '[' (constant (',' constant)*)? ']' ;
constant : map | list | parameter | NUMBER | STRING | TRUE | FALSE ;
name : NAME | SOURCES | MATCHES ;

SELECT : S E L E C T ;
FROM : F R O M ;
SOURCES : S O U R C E S ;
WHERE : W H E R E ;
ORDER_BY : O R D E R [ \t\r\n]+ B Y ;
ASC : A S C ;
DESC : D E S C ;
LIMIT : L I M I T ;
OFFSET : O F F S E T ;
TIMEOUT : T I M E O U T ;
AND : A N D ;
OR : O R ;
IN : I N ;
CONTAINS : C O N T A I N S ;
MATCHES : M A T C H E S ;
TRUE : T R U E ;
FALSE : F A L S E ;

COMPARISON : '=' | '<' | '<=' | '>' | '>=' | '!=' ;
NUMBER : '-'? ([0-9]+ [lL] | ([0-9]+ ('.' [0-9]*)? | '.' [0-9]+) ([eE] [+\-]? [0-9]+)?) ;
NAME : WORD ('.' WORD)* ;
STRING : '"' (~["\\] | '\\' .)* '"' | '\'' (~['\\] | '\\' .)* '\'' ;
GROUPING : '|' [ \t\r\n]* [A-Za-z{[] .*? EOF ;
COMMENT : (('//' | '#') ~[\r\n]* | '/*' .*? '*/') -> skip ;
BLANK : [ \t\f\r\n]+ -> skip ;
OTHER : . ;

fragment WORD : [A-Za-z_] [A-Za-z0-9_\-]* ;
fragment A : [Aa] ;
fragment B : [Bb] ;
fragment C : [Cc] ;
fragment D : [Dd] ;
fragment E : [Ee] ;
fragment F : [Ff] ;
fragment H : [Hh] ;
fragment I : [Ii] ;
fragment L : [Ll] ;
fragment M : [Mm] ;
fragment N : [Nn] ;
fragment O : [Oo] ;
fragment R : [Rr] ;
fragment S : [Ss] ;
fragment T : [Tt] ;
fragment U : [Uu] ;
fragment W : [Ww] ;
fragment Y : [Yy] ;
